"""What only the instructions tell: results that an optimizer has dropped, and nop sleds."""
import os

import pytest

from harness import FIXTURES, NEW_RUSTC, build, made_once, sh, trace

COMPILERS = {"old": {}, "new": {"RUSTC": str(NEW_RUSTC), "CLANG": "clang-19"}}


def results(age, program, functions):
    folder = made_once(f"dropped-results {age}", lambda out: sh(
        FIXTURES / "dropped-results/build.sh", out, env={**os.environ, **COMPILERS[age]}))
    result = trace(folder / program, *(f"{function}%return" for function in functions))
    return [hit["values"]["$return"] for hit in result.hits]


@pytest.mark.parametrize("age", COMPILERS)
def test_results_that_rustc_drops(age):
    functions = ["prog::answer", "prog::word", "prog::second_half", "prog::both_halves"]
    assert results(age, "prog", functions) == [None, None, None, [7, 25]]


@pytest.mark.parametrize("age", COMPILERS)
def test_results_that_clang_drops(age):
    functions = ["answer", "second_half", "both_halves", "passed_on"]
    assert results(age, "prog-clang", functions) == [None, None, {"first": 7, "second": 25}, 35]


SLEDS = ["-fpatchable-function-entry=7,2", "-fpatchable-function-entry=16 -fcf-protection",
         "-pg -mfentry"]
SLED_BUILDS = [f"{compiler} -g {level} {sled}" for sled in SLEDS
               for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]
SLED_BUILDS += ["clang -g -O2 -fxray-instrument -fxray-instruction-threshold=1 -fnoxray-link-deps"]


@pytest.mark.parametrize("how", SLED_BUILDS)
def test_parameters_after_a_nop_sled(how, tmp_path):
    result = trace(build("nop-sleds", how), "scale", "count_down",
                   "scale%return @entry(n), $return", cwd=tmp_path)
    assert [result.values(probe) for probe in range(3)] == [[(7, "box")], [(7,)], [(7, 21)]]
