"""Rust's parameters and results, on the oldest rustc and a new one."""
import pytest

from harness import NEW_RUSTC, build, marks, symtap, trace
from table import Case

BUILDS = [pytest.param(f"{rustc} --edition=2021 -g -Copt-level={level}", id=f"{name}-{level}")
          for name, rustc in (("old", "rustc"), ("new", NEW_RUSTC)) for level in (0, 2)]

CALLS = Case("rust-calls", BUILDS, {
    "main::half%return": [{"Some": 2}, "None"],
    "main::narrow_error%return": [{"Ok": 5}, {"Err": 7}],
    "main::signed_error%return": [{"Ok": 6}, {"Err": -7}],
    "main::spelled%return": [{"Ok": "4"}, {"Err": [7, 7]}],
    "main::certain%return": [{"Ok": 7}, {"Ok": 10}],
    "main::meters%return": [[400], [700]],
    "main::span%return": [{"low": 5, "high": 12}, {"low": 8, "high": 21}],
    "span_in_c%return": [{"low": 6, "high": 9}, {"low": 9, "high": 9}],
    "main::wide v == None": [False, False, True],
    "main::owned": [(2, "b", "name")],
    "main::roomy": [11],
    "main::crowded": [("a", "b", "c", "one", "two")],
})


@pytest.mark.parametrize("how", BUILDS)
def test_calls(how):
    CALLS.check(symtap("trace", "--json", *CALLS.arguments(how)), how)


@pytest.mark.parametrize("how", BUILDS[1::2])
def test_merged_functions_are_warned_of(how):
    result = trace(build("rust-calls", how), "weight $arg1")
    assert result.values() == [(1,), (2,)]
    assert "weight shares its address with" in result.err and "price" in result.err


def test_negative_tags():
    result = trace(build("rust-tags", f"{NEW_RUSTC} --edition=2021 -g"), "main::take")
    assert result.values() == [({"Back": 1},), ({"Far": 2},), ({"Forth": 3},)]


@pytest.mark.parametrize("how", BUILDS[0::2])
def test_a_pattern_is_not_bound_before_its_line(how):
    result = trace(build("rust-patterns", how), f"{marks('rust-patterns')['unbound']} stack, top")
    assert result.values() == [(["one", "two"], None), (["one"], None), ([], None)]


@pytest.mark.parametrize("how", BUILDS[1::2])
def test_a_slot_is_not_read_from_a_released_frame(how):
    result = trace(build("rust-epilogue", how), "spills pair.1", "spills%return pair.1")
    assert result.values(0) == [(1.5,)]
    assert result.values(1) in ([(None,)], [(1.5,)])


@pytest.mark.parametrize("how", BUILDS)
def test_what_a_closure_captured_is_not_its_first_parameter(how):
    result = trace(build("rust-closures", how), "main::ignoring::{closure#0} _unused")
    assert result.values() in ([(7,)], [(None,)])


@pytest.mark.parametrize("how", BUILDS)
def test_locals_that_live_across_an_await(how):
    result = trace(build("rust-async", how), f"{marks('rust-async')['resumed']} id, tens, sum")
    assert result.values() == [(7, 70, 73)]


@pytest.mark.parametrize("how", BUILDS)
def test_a_future_shows_the_locals_that_it_keeps(how):
    lines = marks("rust-async")
    result = trace(build("rust-async", how), "--rich", "main::poll task")
    first, second = (f"await at line {lines[name].split(':')[1]}" for name in ("first", "second"))
    assert [task["value"] for task, in result.values()] == [
        {"__state": "unpolled", "id": 7, "name": "bob"},
        {"__state": first, "id": 7, "name": "bob", "tens": 70, "__awaitee": [True]},
        {"__state": second, "id": 7, "tens": 70, "sum": 73, "__awaitee": [True]},
    ]
