"""Expressions mean what they mean in C, and what C refuses is an error."""
import sys

import pytest

from harness import ROOT, build, sh, symtap, trace
from table import Case, Why

BUILDS = ["gcc -O2 -g", "clang -O0 -g"]

LITERALS = {
    "use i * 1000000000L, neg < 1U, neg == 0xffffffff, neg == 4294967295 if n": [
        (5000000000, False, True, False)],
    r'''use c == '\xff', c == '\377', s == "A\012", s == "\u0041\n" if n''': [(True,) * 4],
    "use 1 < i == 2 < i, i & 4 == 4, (long unsigned int)neg, odd.top/d if n": [
        (True, True, 2**64 - 1, 5)],
    "use sizeof(i > 1), sizeof(!i), (!n ? (void *)0 : a)->id, (n ? a : a->next)->id if n": [
        (4, 4, 1, 1)],
    "use i" + " == 1" * 90 + ", " + "(int)!" * 40 + "i if n": [(False, 1)],
}
SLICES = {
    "use a[0..n].id, a[0..n].name": [([1, 2, 3], ["one", "two", "three"]), ([], [])],
    "use a[1..n].grade, a[0..3].change, a[0..2].sizes, a[0..n].sizes[1], a[1..1].id if n": [
        ([98, 99], [-1, 2, -3], [[10, 11], [20, 21]], [11, 21, 31], [])],
    "use a[0..n].next->id, *a[0..2].name, a[n..1].id if n": [
        ([2, 3, Why("null pointer")], [111, 116], Why("ends before"))],
    "use%span a[0..n].id, a[0..$return - 70].id if n": [([1, 2, 3], [1, 2])],
}


def program():
    return build("expressions", BUILDS[0])


@pytest.mark.parametrize("how", BUILDS)
@pytest.mark.parametrize("probes", [LITERALS, SLICES], ids=["literals", "slices"])
def test_values(probes, how):
    case = Case("expressions", BUILDS, probes)
    case.check(symtap("trace", "--json", *case.arguments(how)), how)


def test_random_expressions_agree_with_the_compilers():
    table = sh(sys.executable, ROOT / "tests/truth/run.py", "--only", "expressions .* unoptimized",
               "--seeds", 1, "--size", 50, "--jobs", 1)
    # Each of 200 expressions has a value and a condition in each of 8 turns, for two compilers.
    assert "| All | 6,400 | 0 | 0 |" in table


def test_a_long_list_of_members_is_marked_as_cut():
    hit = trace(program(), "--max-array", 2, "use a[0..n].id").hits[0]
    assert (hit["values"], hit["truncated"]) == ({"a[0..n].id": [1, 2]}, ["a[0..n].id"])


@pytest.mark.parametrize("values, words", [
    ("a + a", "can't be added to a pointer"),
    ("1 - a", "can't be taken from a number"),
    ("a - s", "different sizes"),
    ("*(n ? a : s)", "point to different types"),
    ("*(n ? (long *)a : (int *)a)", "point to different types"),
    ('n ? s : "none"', "does not support string literals"),
    ("v=i, v=neg", "two values are called 'v'"),
    ("i, i=neg", "two values are called 'i'"),
    ("a[0..n].id + 1", "is a list"),
    ("i if a[0..n].id == 1", "is a list"),
    ("a[0..n].sizes[a[0..n].id]", "is a list"),
    (r's == "\400"', r"\377 at most"),
    (r's == "\xg"', "hex digits"),
    (r's == "\ud800"', "no Unicode character"),
])
def test_mistakes_are_errors(values, words):
    result = symtap("resolve", program(), f"use {values}", status=None)
    assert result.status and words in result.err


def test_a_name_that_hides_a_variable_is_reported():
    result = trace(program(), "use $params, i=neg if n")
    assert result.hits[0]["values"]["i"] == -1
    assert "the variable i is not shown" in result.err


def test_a_static_of_another_file_is_named():
    result = trace(program(), "idle n")
    assert result.values() == [(41,)]
    assert "other.c::n" in result.err
    assert "other.c" not in trace(program(), "idle other.c::n", "bump n").err


def test_a_static_of_another_file_does_not_pass_for_a_local():
    assert trace(program(), "[ui][sd]* n").values() == [(3,), (0,), (None,)]
    assert trace(program(), "idle ~~ use n", "use ~~ idle n").values(1) == [(0,)]


def test_characters_are_shown_as_the_program_has_them():
    shown = symtap("trace", "idle odd", "--", program()).out
    assert r'''{nibble=-3 '\xfd', top=5, split="ab"..., plain="ab"}''' in shown
    assert trace(program(), "idle odd").hits[0]["truncated"] == ["odd.split"]
