"""The core cases on Linux 6.1, which has an older verifier and no uprobe_multi.

One boot under qemu makes all the runs, and each test judges one of them.
"""
import shlex

import pytest

import guest
from cases import CASES
from harness import SYMTAP, build

PLAIN = "gcc -O2 -g"

# Each case gets one build, and neighbours get different ones.
CORE = {f"{case.fixture}-{number}": (case, case.builds[number * 5 % len(case.builds)])
        for number, case in enumerate(case for case in CASES if case.is_core)}


def commands():
    trace = [SYMTAP, "trace", "--json"]
    calls = str(build("calls", PLAIN))
    twice = ["/bin/busybox", "sh", "-c", f"{shlex.quote(calls)}; {shlex.quote(calls)}; true"]
    return {
        "release": ["uname", "-r"],
        "count": [*trace, "--count", "nothing n", "last n", "--", calls],
        "stack": [*trace, "--stack", "depth if n == 97", "--", calls],
        "follow": [*trace, "--follow", "-x", calls, "negative n", "--", *twice],
        **{name: trace + case.arguments(how) for name, (case, how) in CORE.items()},
    }


def session():
    programs = {build("calls", PLAIN), *(build(case.fixture, how) for case, how in CORE.values())}
    return guest.script_of(commands()), programs


def result_of(name):
    return guest.result_of(guest.results_of("core", "6.1", session), name)


def test_the_kernel_is_the_old_one():
    assert result_of("release").out.startswith("6.1.")


@pytest.mark.parametrize("name", CORE)
def test_core_case(name):
    case, how = CORE[name]
    case.check(result_of(name), how)


def test_count():
    counts = {(item["function"], item["values"]["n"]): item["count"]
              for item in result_of("count").of_type("count")}
    assert counts == {("nothing", 0): 800, ("last", 3): 1, ("last", 10): 1}


def test_stack():
    [hit] = result_of("stack").hits
    functions = [frame["function"] for frame in hit["stack"]]
    assert functions[:4] == ["depth", "depth", "depth", "main"]


def test_follow():
    result = result_of("follow")
    assert result.values() == [(6,), (6,)]
    assert len({hit["pid"] for hit in result.hits}) == 2
