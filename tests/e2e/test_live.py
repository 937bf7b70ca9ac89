"""Attaching to running processes, and every way in which a trace ends."""
import os
import pty
import shutil
import signal
from collections import Counter
from subprocess import PIPE

import pytest

from harness import build, build_id, listing, marks, sh, symbol_addresses, symtap, trace
from service import contained_service, program, service, traced, tracing

AT = marks("service")
THREE = [(0,), (1,), (2,)]
LINKS = ["--attach=auto", "--attach=perf"]


@pytest.fixture
def running():
    with service() as process:
        yield process


@pytest.fixture
def copy(tmp_path):
    """A file that no other test runs, for probes that reach every process."""
    return shutil.copy(program(), tmp_path / "prog")


@pytest.mark.parametrize("links", LINKS)
def test_every_thread_of_one_process(running, links):
    with service() as other, tracing("--json", links, "-p", running.pid, "tick n") as tracer:
        other.ask("tick 5")
        calls, _ = running.ask("threads 3")
        running.ask("fork 5")
        running.end()
        result = tracer.wait()
    assert result.summary["hits"] == calls
    assert {hit["pid"] for hit in result.hits} == {running.pid}
    assert list(Counter(hit["tid"] for hit in result.hits).values()) == [3] * 4
    assert sorted(result.values()) == sorted(THREE * 4)


def test_executable_and_library_in_one_run(running):
    result = traced(running, ["tick 3", "nap 1"], "tick n", "usleep $arg1")
    assert (result.values(0), result.values(1)) == (THREE, [(1000,)] * 20)


def test_condition(running):
    result = traced(running, ["tick 9"], f'{AT["tick"]} mixed if parity == "odd" && n > 3')
    assert result.values() == [(5 * 33,), (7 * 33,)]


def test_no_such_process(running):
    running.end()
    assert str(running.pid) in symtap("trace", "-p", running.pid, "tick", status=1).err


def test_other_namespaces(tmp_path):
    with contained_service(tmp_path, f"cp {program()} prog") as inner:
        assert not (tmp_path / "prog").exists()
        result = traced(inner, ["tick 3"], f"tick n if $pid == {inner.pid}")
    assert result.values() == THREE
    assert {hit["pid"] for hit in result.hits} == {inner.pid}


@pytest.mark.parametrize("where", ["inside", "host"])
def test_debug_file_of_a_container(tmp_path, where):
    identity, root = build_id(program()), tmp_path / "root"
    debug = tmp_path / "debug/.build-id" / identity[:2] / f"{identity[2:]}.debug"
    debug.parent.mkdir(parents=True)
    root.mkdir()
    sh("objcopy", "--only-keep-debug", program(), debug)
    setup, options = f"strip -o prog {program()}", ["--debug-dir", tmp_path / "debug"]
    if where == "inside":
        setup, options = f"{setup} && mount --bind {tmp_path}/debug /usr/lib/debug", []
    with contained_service(root, setup) as inner:
        assert traced(inner, ["tick 3"], "--no-cache", *options, "tick n").values() == THREE


def test_symtap_in_a_pid_namespace(copy):
    result = trace(copy, "--follow", "--stack", "tick n, $pid", input="tick 1\nfork 1\n",
                   status=3, prefix=("unshare", "--pid", "--fork", "--mount-proc"))
    parent, child = result.hits
    assert 1 < parent["pid"] < child["pid"] < 100
    for hit in result.hits:
        assert hit["values"]["$pid"] == hit["pid"] == hit["tid"]
        assert "main" in [frame["function"] for frame in hit["stack"]]


def test_attaching_from_inside_a_container(tmp_path):
    with contained_service(tmp_path, f"mount -t proc proc /proc && cp {program()} prog") as inner:
        enter = ("nsenter", "--target", inner.pid, "--pid", "--mount")
        with tracing("--json", "-n", 3, "-p", 1, "tick n", prefix=enter) as tracer:
            inner.ask("tick 3")
            result = tracer.wait()
    assert [(hit["pid"], hit["values"]["n"]) for hit in result.hits] == [(1, 0), (1, 1), (1, 2)]


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_binary_gone_from_disk(copy, fate):
    with service(copy) as running:
        os.unlink(copy)
        if fate == "replaced":
            shutil.copy(program("clang -O0 -g"), copy)
        result = traced(running, ["tick 3"], "--stack", "tick n")
    assert result.values() == THREE
    assert "main" in [frame["function"] for frame in result.hits[0]["stack"]]


def test_library_loaded_later(running):
    library = build("library", "gcc -O2 -g").with_name("liblate.so")
    result = traced(running, [f"load {library}"], "--stack", "-x", library, "lib_add n")
    assert result.values() == [(7,)]
    assert "does not map" in result.err
    assert [frame["function"] for frame in result.hits[0]["stack"]][:3] == [
        "lib_add", "obey", "main"]


def test_every_process_of_a_file(copy, running):
    with service(copy) as early, tracing("--json", "-x", copy, "tick n") as tracer:
        with service(copy) as late:
            for process in (early, running, late):
                process.ask("tick 1")
        assert [hit["pid"] for hit in tracer.stop().hits] == [early.pid, late.pid]


def test_follow(copy):
    with service(copy) as running, service(copy) as stranger:
        with tracing("--json", "--follow", "-p", running.pid, "tick n") as tracer:
            stranger.ask("tick 2")
            stranger.ask("fork 2")
            for command in ("fork 3", "threads 1"):
                running.ask(command)
            running.end()
            result = tracer.wait()
    assert result.values() == THREE + [(0,)] * 4
    assert [hit["pid"] == running.pid for hit in result.hits] == [False] * 3 + [True] * 4


def test_probe_file_and_output_file(running, tmp_path):
    (tmp_path / "probes").write_text("# two probes\ntick n\n\ndeep frames  # and why\n")
    result = traced(running, ["deep 1"], "-f", tmp_path / "probes", "-o", tmp_path / "out")
    assert result.out == ""
    result.out = (tmp_path / "out").read_text()
    assert (result.values(0), result.values(1)) == ([(0,)], [(1,), (0,)])


def test_process_as_a_target(running):
    for name, path in (("tick", program()), ("usleep", "libc.so.6")):
        (site,) = listing("resolve", f"pid:{running.pid}", name)
        assert site["path"].endswith(str(path))
    (function,) = listing("funcs", f"pid:{running.pid}", "tick")
    assert function["address"] == symbol_addresses(program())["tick"]


def test_stops_after_so_many_hits(running):
    with tracing("--json", "-n", 5, "-p", running.pid, "tick n") as tracer:
        running.ask("threads 1000")
        assert len(tracer.wait().hits) == 5


def test_stops_after_so_long(running):
    assert symtap("trace", "--json", "-d", 0.1, "-p", running.pid, "tick").summary["hits"] == 0


def test_attaching_in_mid_call(running):
    running.ask("hold 41")
    result = traced(running, ["", "hold 42", ""], f"{AT['held']} @entry(request)", "hold%span")
    assert result.values(0) == [(None,), (42,)]
    assert result.hits[0]["unavailable"]
    assert len(result.values(1)) == 1


def test_a_rare_hit_is_printed_at_once(running):
    with tracing("--json", "-p", running.pid, "tick twice", stdout=PIPE) as tracer:
        running.ask("tick 1")
        assert tracer.next_object()["values"] == {"twice": 0}


def test_colour_only_on_a_terminal(running, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with tracing("-p", running.pid, "tick", stdout=terminal) as coloured:
        with tracing("-p", running.pid, "tick") as plain:
            running.ask("tick 1")
            assert plain.stop().out.endswith('tick  n=0 twice=0 parity="even"\n')
        coloured.stop()
    assert b"\x1b[" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_printed_and_lost_add_up(running):
    with tracing("--json", "--buffer", 1, "-p", running.pid, "tick", stdout=PIPE) as tracer:
        calls, _ = running.ask("threads 10000")
        running.end()
        result = tracer.wait()
    assert result.summary["lost"] > 0
    assert len(result.hits) == result.summary["hits"] == calls - result.summary["lost"]


def test_loss_is_reported_while_tracing(running):
    with tracing("--buffer", 1, "-p", running.pid, "tick") as tracer:
        tracer.process.send_signal(signal.SIGSTOP)
        os.waitpid(tracer.process.pid, os.WUNTRACED)
        running.ask("tick 40000")
        tracer.process.send_signal(signal.SIGCONT)
        tracer.await_message("lost so far")


@pytest.mark.parametrize("links", LINKS)
@pytest.mark.parametrize("end", ["SIGINT", "SIGTERM", "SIGKILL", "closed pipe", "full disk"])
def test_nothing_is_left_behind(running, links, end):
    code = running.code()
    with open("/dev/full", "w") as full, tracing(
            links, "-p", running.pid, "tick%span", "usdt:mark if $arg1 < 0",
            stdout={"closed pipe": PIPE, "full disk": full}.get(end)) as tracer:
        assert running.semaphore() == 1 and running.code() != code
        if end == "closed pipe":
            tracer.process.stdout.close()
            tracer.process.stdout = None
        running.ask("tick 3")
        if end.startswith("SIG"):
            tracer.stop(signal.Signals[end], -signal.SIGKILL if end == "SIGKILL" else 0)
        elif end == "full disk":
            assert "No space left" in tracer.wait(1).err
        else:
            tracer.wait()
    assert running.semaphore() == 0 and running.code() == code
    assert running.ask("tick 3") == (6, 2 * 3 * 33)


def test_doctor():
    rows = symtap("doctor").out.splitlines()
    assert any(row.startswith("ok") and "tracing itself" in row for row in rows)


def test_doctor_without_privileges():
    out = symtap("doctor", status=1, prefix=("setpriv", "--bounding-set=-all")).out
    (row,) = (row for row in out.splitlines() if " privileges " in row)
    assert not row.startswith("ok") and "sudo" in row
