"""A probe that ends with no hits says so, with its likeliest cause."""
import re
import shutil

import pytest

from harness import build, symtap, trace
from service import PIPES, service, started, traced, tracing

TICKER = "replaced-files"


def causes(result):
    return dict(re.findall(r"no hits for '(.*?)': (.*)", result.err))


def test_each_silent_probe_gets_a_line_and_no_other():
    with service() as running:
        found = causes(traced(running, ["tick 4", "hold 1"], "tick n", "tick n if n > 9", "deep",
                              "hold%span", "tick if *(int *)0 == 1", "deep ~~ tick_many"))
    assert found == {
        "tick n if n > 9": "it was reached 4 times, but its condition was never true",
        "deep": "it was in place, and its code did not run during the trace",
        "hold%span": "it started, but did not end during the trace",
        "tick if *(int *)0 == 1":
            "it was reached 4 times, but its condition could not be evaluated, or was false",
        "deep ~~ tick_many": "it was reached 1 time, but only at its end, with no start before it",
    }


@pytest.mark.parametrize("summary", [[], ["--count"]])
def test_a_command_that_becomes_a_daemon(summary):
    program = build(TICKER, "v1")
    assert "--follow" in causes(trace(program, *summary, "tick", args=[5, "daemon"]))["tick"]


def test_a_daemon_is_mentioned_even_after_hits_and_is_traced_by_follow(tmp_path):
    program = shutil.copy(build(TICKER, "v1"), tmp_path)
    assert "1 forked process was not traced" in trace(program, "main", args=[5, "daemon"]).err
    followed = trace(program, "--follow", "tick", args=[5, "daemon"])
    assert len(followed.hits) == 5 and "not traced" not in followed.err


def test_a_program_that_a_script_starts():
    program = build(TICKER, "v1")
    result = symtap("trace", "-x", program, "tick", "--", "sh", "-c", f"{program} 1; true")
    assert re.search("never loaded .* add --follow", causes(result)["tick"])


def test_workers_that_exist_already():
    with started([build(TICKER, "prefork")], **PIPES) as master:
        assert master.stdout.readline() == "ready\n"
        with tracing("-p", master.pid, "serve") as tracer:
            assert "2 forked workers already" in tracer.err
            master.stdin.close()
            assert "workers" in causes(tracer.wait())["serve"]


def test_a_library_that_the_command_never_loads():
    library = build("library", "gcc -O2 -g").with_name("liblate.so")
    result = trace(build(TICKER, "v1"), "-x", library, "lib_add", args=[1])
    assert causes(result)["lib_add"] == f"the command never loaded {library}"


def test_a_library_that_the_command_loads_and_does_not_call():
    result = trace(build(TICKER, "v1"), "-x", "libc", "getpwnam", args=[1])
    assert "did not run" in causes(result)["getpwnam"]


def test_a_file_that_nothing_runs(tmp_path):
    program = shutil.copy(build(TICKER, "v1"), tmp_path)
    result = symtap("trace", "-q", "-d", "0.1", "-x", program, "tick")
    assert causes(result)["tick"] == f"no process had {program} loaded during the trace"
