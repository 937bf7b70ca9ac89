"""A seeded sample of `make truth`, on the compilers that Debian's archive has."""
import sys

import pytest

from harness import ROOT

sys.path.append(str(ROOT / "tests/truth"))
import toolchains  # noqa: E402
from judge import OUT_OF_STEP, RIGHT, UNAVAILABLE, WRONG, judge, reason_for, verdicts  # noqa: E402
from model import Real  # noqa: E402

NEW_COMPILERS = ["clang 19", "clang++ 19", "new Rust", "Go 1.26"]


def judged(name, mode, seed, size):
    score = judge(toolchains.named(name), mode, seed, size)
    assert score.mistakes == []
    assert score.total(RIGHT) > 20 * size
    return score


@pytest.mark.parametrize("name", NEW_COMPILERS)
def test_nearly_all_is_read_in_unoptimized_code(name):
    score = judged(name, "unoptimized", seed=1, size=25)
    assert score.share_read("parameter") >= 0.95
    assert score.share_read("$return") >= 0.8


@pytest.mark.parametrize("name", NEW_COMPILERS)
def test_most_is_read_in_optimized_code(name):
    score = judged(name, "optimized", seed=1, size=25)
    assert score.share_read("parameter") >= 0.85
    assert score.share_read("$return") >= 0.8


def test_containers_are_read():
    score = judged("containers of libc++ 19", "unoptimized", seed=1, size=20)
    assert score.share_read("$return") >= 0.8


@pytest.mark.parametrize("name, mode, seed", [
    pytest.param("gcc 12", "LTO", 1, id="an assignment after its line"),
    pytest.param("g++ 12", "optimized", 1, id="a register that a call has overwritten"),
    pytest.param("gcc 12", "optimized", 2, id="a store after its line"),
    pytest.param("gcc 12", "optimized", 3, id="a bit-field in a loaded word"),
    pytest.param("g++ 12", "optimized", 3, id="a float on the x87's stack"),
    pytest.param("g++ 12", "optimized", 5, id="an ms_abi parameter before the prologue"),
    pytest.param("clang++ 14", "optimized", 1, id="an object's address on the stack"),
    pytest.param("clang 14", "optimized", 2, id="the same under ms_abi"),
    pytest.param("clang 19", "optimized", 5, id="a constant too early, and a repacked member"),
    pytest.param("clang 19", "optimized", 7, id="an entry value after an assignment"),
])
def test_programs_in_which_dwarf_is_wrong(name, mode, seed):
    assert judged(name, mode, seed, size=60).total(OUT_OF_STEP) == 0


@pytest.mark.parametrize("truth, right, wrong", [
    (-1, -1, 255), (True, True, 1), (Real(0.25, 32), 0.25, 0.5), ([1], [1], [1, 2]),
    ({"a": 1}, {"a": 1}, {"a": 2}), ({"a": 1}, {"a": 1}, {"b": 1}),
])
def test_the_judge_notices_a_wrong_value(truth, right, wrong):
    for seen, expected in ((right, RIGHT), (wrong, WRONG), (None, UNAVAILABLE)):
        assert [verdict for verdict, *_ in verdicts(seen, truth, "v")] == [expected]


def test_a_reason_is_not_taken_from_a_shorter_name():
    hit = {"unavailable": {"p1": "one", "p10": "ten"}}
    assert [reason_for(hit, path) for path in ("p10", "p1.x", "p1.0")] == ["ten", "one", "one"]
