"""head-->next and the user's own views, on the data that fixtures/linked-lists/main.c builds."""
import fcntl
import os
import pty
import struct
import subprocess
import termios

import pytest

from harness import SYMTAP, build, symtap, trace

COUNTED = "counted_t=data[0..len]"


@pytest.fixture(scope="module", params=["gcc -O2 -g", "clang -O0 -g"])
def program(request):
    return build("linked-lists", request.param)


def test_a_list_ends_at_null_or_its_start_and_any_other_end_is_marked(program):
    hits = trace(program, "show ids=head-->next->id").hits
    seen = [(hit["values"]["ids"], hit.get("truncated"), hit["unavailable"].get("ids"))
            for hit in hits]
    assert seen == [
        ([], None, None),
        ([0, 1, 2], None, None),
        (list(range(32)), None, None),
        (list(range(32)), ["ids"], None),
        ([0, 1, 2], None, None),
        ([0, 1, 2], ["ids"], "it runs in a cycle"),
        ([0, 1, None], ["ids"], "unreadable memory at 0x110"),
    ]


def test_nodes_and_lists_within_them(program):
    first = "request->table.rows[0]"
    hit = trace(program, f"serve nodes={first}-->next, ids={first}-->next->child-->next.id").hits[0]
    assert [(node["id"], node["name"]) for node in hit["values"]["nodes"]] == [
        (0, "node"), (1, "node")]
    assert hit["values"]["ids"] == [[1], []]


def test_a_list_at_the_entry_is_kept_for_the_return_and_counted_by_value(program):
    rows = trace(program, "--count", "show%span head-->next->id").of_type("count")
    assert (rows[0]["count"], rows[0]["values"]) == (2, {"head-->next->id": [0, 1, 2]})
    assert len(rows) == 6


def test_a_saved_plan_walks_too(program, tmp_path):
    symtap("plan", program, "show head-->next->id", "-o", tmp_path / "plan")
    assert trace(program, "--plan", tmp_path / "plan").values()[1] == ([0, 1, 2],)


@pytest.mark.parametrize("probe, saying", [
    ("show head-->id", "not a pointer to another struct node"),
    ("show head-->nxet", "did you mean 'next'"),
    ("show head-->next->nmae", "did you mean 'name'"),
    ("show head if head-->next->id > 1", "gives a list"),
    ("show head->id-->next", "not a struct"),
])
def test_mistakes_in_a_list(program, probe, saying):
    assert saying in symtap("resolve", program, probe, status=1).err


def test_a_view_is_shown_compared_and_measured(program):
    result = trace(program, "--view", COUNTED, 'serve method, request->path, request->headers, '
                   'len(method), request->path[1], method.len if request->path ~ "*.html"')
    assert result.values() == [
        ("GET", "/index.html", ["G", "GE", "", "", "", ""], 3, ord("i"), 3),
        ("", "/index.html", ["G", "GE", "", "", "", ""], 0, ord("i"), 0)]


def test_an_empty_string_may_have_a_null_pointer(program):
    result = trace(program, "--view", COUNTED, 'serve method ~ "*ET*"')
    assert result.values() == [(True,), (False,)]


def test_views_come_from_a_probe_file_and_build_on_each_other(program, tmp_path):
    (tmp_path / "probes").write_text(f"view {COUNTED}  # nginx's way\r\n"
                                     "view struct table = rows[0..used]->id\n"
                                     "view request=to=path, table, size=sizeof this/x\n"
                                     "serve *request, raw=method/r\n")
    first, second = trace(program, "-f", tmp_path / "probes").hits
    assert first["values"]["*request"] == {"to": "/index.html", "table": [0, 1], "size": "0x80"}
    assert first["values"]["raw"]["len"] == 3
    assert "ends before it starts" in second["unavailable"]["*request.table"]


@pytest.mark.parametrize("view, status, saying", [
    ("counted_t", 2, "write TYPE=EXPR"),
    ("counted_t=data[0..", 2, "is missing"),
    ("counted_t=dtaa", 1, "did you mean 'data'"),
    ("counted_t=method", 1, "no member 'method'"),
    ("countde_t=data", 0, "no probed file has such a type"),
    ("counted_t=this", 0, ""),
    ("counted_t=@entry(len)", 2, "can't use @entry"),
    ("counted_t=len(*(counted_t *)data)", 1, "in the view of counted_t"),
])
def test_mistakes_in_a_view(program, view, status, saying):
    assert saying in symtap("resolve", "--view", view, program, "serve method", status=status).err


@pytest.mark.parametrize("line", ["view n if(n>=3)", "view n\tif\tn<=3", "view ~~ serve a=1",
                                  "view k=n if k"])
def test_a_probe_on_a_function_called_view_is_no_view(program, tmp_path, line):
    (tmp_path / "probes").write_text(line)
    error = symtap("trace", "-f", tmp_path / "probes", "--", program, status=1).err
    assert "no function 'view'" in error


def on_terminal(columns, *arguments):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    subprocess.run([SYMTAP, *arguments], stdout=terminal, stderr=subprocess.DEVNULL, check=True)
    os.write(terminal, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    return shown.decode().removesuffix("END").splitlines()


def test_a_wide_value_is_indented_on_a_terminal(program):
    lines = on_terminal(60, "trace", "--color", "never", "-n", "1", "--view", COUNTED,
                        "--view", "table=rows[0..used]->id", "serve *request, method",
                        "--", program)
    assert lines[0].endswith("serve")
    assert lines[1:] == ['    *request={',
                         '        path="/index.html",',
                         '        headers=["G", "GE", "", "", "", ""],',
                         '        table=[0, 1]',
                         '    }',
                         '    method="GET"']
