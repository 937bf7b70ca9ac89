"""Where calls end that have no return instruction of their own: tail calls and inlined calls."""
import sys
from collections import Counter

import pytest

from harness import LIBC, NEW_RUSTC, ROOT, WORK, build, symtap, trace

sys.path.append(str(ROOT / "tests/truth"))
from count_builds import count_generated  # noqa: E402

MILLISECOND = 1_000_000
TAIL_BUILDS = ["tail", "tail-fixed", "tail-clang"]
C_BUILDS = ["gcc -O0 -g", "gcc -O2 -g", "gcc -Os -g", "clang -O0 -g", "clang -O2 -g",
            "clang-19 -O3 -g"]
CXX_BUILDS = ["g++ -O2 -g", "g++ -O0 -g", "clang++ -O2 -g", "clang++-19 -O2 -g"]


def warnings(result):
    return [line for line in result.err.splitlines() if "warning" in line]


@pytest.mark.parametrize("how", TAIL_BUILDS)
def test_a_tail_call_that_cannot_be_followed_ends_in_the_caller(how):
    result = trace(build("tail-calls", how), "job%span $duration", "parse%span text, $return",
                   "through_another%span n, $return, $duration", "nested%return @entry(n), $return")
    assert [duration > 0 for duration, in result.values(0)] == [True, True]
    assert result.values(1) == [("41", 41), ("-7", -7)]
    [(n, returned, duration)] = result.values(2)
    assert (n, returned) == (1, 6) and duration >= 20 * MILLISECOND
    assert result.values(3) == [(0, 15), (1, 16), (2, 17)]
    assert not warnings(result)


@pytest.mark.parametrize("how", TAIL_BUILDS)
def test_a_call_from_an_unknown_caller_is_reported_at_the_jump(how):
    result = trace(build("tail-calls", how), "also_by_pointer%span text, $return, $duration")
    assert [values[:2] for values in result.values()] == [("10", 16), ("20", None)]
    assert "tail call to strtol" in result.hits[1]["unavailable"]["$duration"]
    [warning] = warnings(result)
    assert "reported at the jump" in warning


@pytest.mark.parametrize("how", TAIL_BUILDS)
def test_a_tail_call_that_longjmp_ends_has_no_return(how):
    result = trace(build("tail-calls", how), "may_leave%return @entry(n), $return")
    assert result.values() == [(1, 1), (3, 3)]


def test_the_stack_at_a_return_address_has_the_caller():
    result = trace(build("tail-calls", "tail"), "--stack", "nested%return")
    stacks = [[frame["function"] for frame in hit["stack"]] for hit in result.hits]
    assert [stack[:stack.index("main")] for stack in stacks] == [
        ["nested"] * depth for depth in (3, 2, 1)]
    assert not any(frame.get("inlined") for frame in result.hits[0]["stack"][:4])


def test_a_saved_plan_ends_calls_in_the_same_places(tmp_path):
    program, plan = build("inlined-returns", "gcc -O2 -g"), tmp_path / "plan"
    symtap("plan", "-o", plan, program, "choose%return finished", "last%return finished",
           "run_last%return")
    result = symtap("trace", "--json", "--plan", plan, "--", program)
    assert result.values(0) == [(number,) for number in range(8, 15)]
    assert (result.values(1), result.values(2)) == ([(20,)], [(12,)])


@pytest.mark.parametrize("name", ["cold", "named", "tracked"])
def test_a_cold_part_is_no_tail_call(name):
    program = build("tail-calls", name)
    result = trace(program, "-x", program.with_name(f"lib{name}.so"), "check%return",
                   "check%span (int)$arg1")
    assert result.values(0) == [(6,), (7,), (4,), (-3,)]
    assert result.values(1) == [(0,), (1,), (2,), (3,)]
    assert not warnings(result)


@pytest.mark.parametrize("name", ["cold", "named", "tracked"])
def test_a_library_knows_its_own_calls_through_the_plt(name):
    program = build("tail-calls", name)
    result = trace(program, "-x", program.with_name(f"lib{name}.so"), "exported%return")
    assert result.values() == [(5,), (None,)]
    assert len(warnings(result)) == 1


@pytest.mark.parametrize("how", C_BUILDS)
@pytest.mark.parametrize("placing", [(), ("--exact",)])
def test_an_inlined_call_returns_once_its_work_is_done(how, placing):
    functions = {"early": range(1, 5), "looping": range(5, 8), "choose": range(8, 15),
                 "may_leave": [15, 16], "around": [17, 18, 19], "last": [20], "nap": [22]}
    probes = [f"{name}%return finished" for name in functions]
    result = trace(build("inlined-returns", how), *placing, *probes)
    for position, (name, finished) in enumerate(functions.items()):
        assert result.values(position) == [(number,) for number in finished], name


@pytest.mark.parametrize("how", C_BUILDS)
def test_an_inlined_span_leaves_out_its_caller(how):
    result = trace(build("inlined-returns", how), "nap%span $duration", "nap ~~ nap%return",
                   "last%span $duration, $return")
    for position in (0, 1):
        [(duration,)] = result.values(position)
        assert 20 * MILLISECOND <= duration < 120 * MILLISECOND
    assert result.values(2)[0][0] > 0
    assert "inlined" in result.hits[0]["unavailable"]["$return"]


def test_an_inlined_call_keeps_its_entry_values_under_recursion():
    result = trace(build("inlined-returns", "gcc -O2 -g"), "around%return @entry(depth)",
                   "around%span depth", "early%span n")
    assert result.values(0) == result.values(1) == [(0,), (1,), (2,)]
    assert result.values(2) == [(0,), (1,), (2,), (3,)]


@pytest.mark.parametrize("how", CXX_BUILDS)
def test_an_inlined_call_that_throws_has_no_return(how):
    result = trace(build("inlined-throws", how), "throws_itself%return finished",
                   "passes_on%return finished", "catches%return finished",
                   "cleans_up%return current")
    assert result.values(0) == [(1,), (5,), (7,)]
    assert result.values(1) == [(2,), (8,)]
    assert result.values(2) == [(3,), (4,), (6,), (9,)]
    assert result.values(3) == [(0,), (2,), (3,)]


def test_an_interleaved_call_is_marked_and_a_plain_one_is_not():
    result = trace(build("inlined-returns", "clang -O2 -g"), "nap%span", "mixed%span $duration",
                   "mixed%return 1", "mixed%return ~~ work")
    marks = {hit["probe"]: hit.get("approximate") for hit in result.hits}
    assert marks[0] is None
    assert all("inlined" in marks[position] for position in (1, 2, 3))


def test_export_leaves_out_inlined_returns():
    result = symtap("export", "tracefs", build("inlined-returns", "gcc -O2 -g"),
                    "nap%return", status=None)
    assert result.status and "only ever inlined" in result.err


def unreturned(program, target, pattern, args=()):
    """How many inlined functions ran, and those whose returns differ from their entries."""
    point = f'process("{target}").function("{pattern}").inline'
    result = symtap("trace", "--json", "--count", point, f"{point}.return", "--", program, *args)
    entries, returns = Counter(), Counter()
    for row in result.of_type("count"):
        (returns if row["probe"] else entries)[row["function"]] += row["count"]
    marked = {row["function"] for row in result.of_type("count") if row.get("approximate")}
    return len(entries), {name: (count, returns[name]) for name, count in entries.items()
                          if count != returns[name] and name not in marked}


@pytest.mark.parametrize("fixture, how, pattern", [
    ("cxx-values", "g++ -std=c++17 -O2 -g", "std::*"),
    ("cxx-values", "clang++ -std=c++17 -O2 -g", "std::*"),
    ("rust-values", "rustc -g -Copt-level=2", "alloc::*"),
    ("rust-values", f"{NEW_RUSTC} -g -Copt-level=3", "alloc::*"),
    ("go-values", "go -trimpath", "runtime.*[sS]pan*"),
    ("go-values", "go1.26 -trimpath", "runtime.*[sS]pan*"),
], ids=["g++", "clang++", "rustc", "new-rustc", "go", "new-go"])
def test_inlined_calls_of_a_library_return_as_often_as_they_begin(fixture, how, pattern):
    program = build(fixture, how)
    ran, wrong = unreturned(program, program, pattern)
    assert ran >= 10 and not wrong


@pytest.mark.parametrize("compiler, pattern", [
    ("gcc 12", "*"), ("clang 19", "*"), ("new Rust", "*::f*"), ("Go 1.26", "main.*")])
def test_inlined_calls_of_a_generated_program_return_as_often_as_they_begin(compiler, pattern):
    program = WORK / "counts" / count_generated(compiler, "O2", seed=77, size=16).name / "prog"
    ran, wrong = unreturned(program, program, pattern, args=["turn"] * 5)
    assert ran >= 3 and not wrong


def test_inlined_calls_of_libc_return_as_often_as_they_begin():
    ran, wrong = unreturned(build("cxx-values", "g++ -std=c++17 -O2 -g"), LIBC, "*cache*")
    assert ran >= 2 and not wrong
