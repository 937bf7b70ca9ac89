"""Stacks, against gdb's backtraces."""
import os
import re
import signal

import pytest

from harness import build, marks, sh, trace
from service import program, service, traced, tracing

AT = marks("service")


def functions(hit):
    return [frame["function"] for frame in hit["stack"]]


def backtrace(path, point, commands):
    """By gdb: the frames up to main, as (function, line)."""
    out = sh("gdb", "-nx", "-batch", "-ex", f"break {point}", "-ex", "run", "-ex",
             "bt -frame-arguments none", path, input=commands)
    frames = re.findall(r"^#\d+ +(?:\w+ in )?(\S+) \(.*:(\d+)$", out, re.M)
    return [(function, int(line)) for function, line in frames]


@pytest.mark.parametrize("how", ["gcc -O2 -g", "gcc -O0 -g", "gcc -O2 -g -static",
                                 "clang -O2 -g", "clang -O1 -gdwarf-4 -fno-pie -no-pie"])
def test_same_as_gdb(how):
    expected = backtrace(program(how), AT["mixed"], "deep 3\n")
    (hit,) = trace(program(how), "--stack", AT["mixed"], input="deep 3\n", status=3).hits
    assert expected[1][0] == "tick_once" and expected[-1][0] == "main"
    frames = [(frame["function"], frame["line"]) for frame in hit["stack"]]
    assert frames[:len(expected)] == expected
    assert hit["stack"][1]["inlined"]
    assert functions(hit)[-1] == "_start" and not hit.get("stack_truncated")


@pytest.mark.parametrize("point", ["deep", "deep%return", "deep%span"])
def test_callers_at_entry_and_return(point):
    hits = trace(program(), "--stack", point, input="deep 2\n", status=3).hits
    depths = [functions(hit).index("obey") for hit in hits]
    assert depths == ([1, 2, 3] if point == "deep" else [3, 2, 1])


def test_through_a_pending_return_probe():
    result = trace(program(), "--stack", "tick", "deep%span", input="deep 2\n", status=3)
    assert functions(result.hits[0])[2:8] == ["tick_many", "deep", "deep", "deep", "obey", "main"]


def test_across_libraries_in_threads():
    with service() as running:
        hits = traced(running, ["nap 0"], "--stack", "clock_nanosleep").hits
    assert len(hits) == 20
    for hit in hits:
        index = functions(hit).index("nap")
        caller, own, starter = hit["stack"][index - 1:index + 2]
        assert "usleep" in caller["function"] and caller["module"].endswith("libc.so.6")
        assert (own["module"], starter["function"]) == (str(program()), "start_thread")


def test_cut_stack_is_marked():
    def deep(*options):
        return trace(program(), "--stack", *options, "tick", input="deep 20\n", status=3).hits[0]

    cut, whole = deep("--max-stack", 1024), deep()
    assert cut["stack_truncated"] and functions(cut)[-1] == "deep"
    assert functions(whole).count("deep") == 21 and not whole.get("stack_truncated")


def test_process_has_exited_before_printing():
    library = build("library", "gcc -O2 -g").with_name("liblate.so")
    with service() as running:
        with tracing("--json", "--stack", "-p", running.pid, "-x", library, "lib_add") as tracer:
            tracer.process.send_signal(signal.SIGSTOP)
            os.waitpid(tracer.process.pid, os.WUNTRACED)
            running.ask(f"load {library}")
            running.end()
            (hit,) = tracer.stop(signal.SIGCONT).hits
    assert functions(hit)[:3] == ["lib_add", "obey", "main"] and functions(hit)[-1] == "_start"


def test_folded():
    with service() as running:
        with tracing("--format", "folded", "-p", running.pid, "tick", "deep") as tracer:
            for command in ("tick 5", "deep 0", "deep 0", "deep 0", "tick 2"):
                running.ask(command)
            out = tracer.stop().out
    assert re.sub(r";_start;.*;main;", ";", out).splitlines() == [
        "tick;obey;tick_many;tick_once;tick 7",
        "tick;obey;deep;tick_many;tick_once;tick 3",
        "deep;obey;deep 3"]


def test_go():
    (hit,) = trace(build("go-values", "go -trimpath"), "--stack", "main.fragile n if n == 3").hits
    assert functions(hit) == [
        "main.fragile", "main.guarded", "main.main", "runtime.main", "runtime.goexit"]
