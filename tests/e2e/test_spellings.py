"""Other tools' points, and probes as people type and save them."""
import shutil

import pytest

from harness import build, listing, symtap, trace

SAME = {
    "handle": ['process("{}").function("handle")', 'process("{}").function("handle@server.c").call',
               "uprobe:{}:handle", "u:{}:handle", "u:handle", "{}:handle", "event=handle"],
    "handle%return": ['process("{}").function("handle").return', "uretprobe:{}:handle",
                      "ur:{}:handle", "uret:handle"],
    "handle%span": ["uspan:handle"],
    "handle+1": ["uprobe:{}:handle+1", "u:handle+1"],
    "server.c:42": ['process("{}").statement("*@server.c:42")', "uprobe:{}@server.c:42",
                    'process("{}").statement("handle@server.c+4")', "./server.c:42",
                    'process("{}").statement("*@server.c:41").nearest', "server.c:42:2:",
                    "../server/server.c:42", "\tserver.c:42 "],
    "plt:printf": ['process("{}").plt("printf")'],
}
MARKERS = ['process("{}").mark("narrow")', 'process("{}").provider("demo").mark("narrow")',
           "usdt:{}:narrow", "usdt:{}:demo:narrow", "U:{}:narrow", "%sdt_demo:narrow"]


def addresses(program, point):
    return [site["address"] for site in listing("resolve", program, point.format(program))]


@pytest.mark.parametrize("own", SAME)
def test_spellings_give_the_same_sites(own):
    program = build("server", "gcc -Og -g")
    assert {point: addresses(program, point) for point in SAME[own]} == dict.fromkeys(
        SAME[own], addresses(program, own))


def test_spellings_of_markers():
    program = build("usdt-args")
    result = trace(program, *(point.format(program) for point in MARKERS))
    assert [result.values(probe) for probe in range(len(MARKERS))] == [[(-5, 200, -300)]] * 6


@pytest.mark.parametrize("point", ["kprobe:vfs_read", 'kernel.function("vfs_read")'])
def test_a_kernel_probe_is_out_of_scope(point):
    assert "kernel probe" in symtap("resolve", "libc", point, status=2).err


def test_a_file_of_probes_as_people_save_it(tmp_path):
    (tmp_path / "a b").mkdir()
    program = shutil.copy(build("server", "gcc -Og -g"), tmp_path / "a b")
    (tmp_path / "probes").write_bytes(
        f'\ufeff# prices\r\n\r\n \tuprobe:"{program}"@server.c:42\t$n ,  $req->path  # why\r\n'
        "server.c:42 $$parms \r\n".encode())
    result = trace(program, "-f", tmp_path / "probes")
    assert result.values(0) == [(0, "/"), (30, "/search"), (130, "/cart"), (250, "/checkout")]
    assert [list(hit["values"]) for hit in result.hits if hit["probe"] == 1] == [["req"]] * 4
