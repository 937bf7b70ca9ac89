"""A seeded sample of `make truth-counts`, on the compilers that Debian's archive has."""
import sys
from dataclasses import replace

import pytest

from harness import ROOT

sys.path.append(str(ROOT / "tests/truth"))
from count_builds import count_generated, judge_real, truth_of  # noqa: E402
from counts import ENTRY, EXACT, LINE, MARKED, UNPROBEABLE, WRONG, Tally  # noqa: E402
from real_programs import PROGRAMS  # noqa: E402
from run_counts import excesses  # noqa: E402
from statement_trees import Assign, Call  # noqa: E402

SIZE = 8


@pytest.mark.parametrize("name", ["gcc 12", "clang++ 19", "Rust 1.63", "Go 1.19"])
def test_plain_statements_and_entries_are_exact_in_unoptimized_code(name):
    counted = count_generated(name, "O0", seed=1, size=SIZE)
    plain = {line: runs for line, runs in counted.line_runs.items()
             if isinstance(counted.nodes[line], (Assign, Call))}
    tally = replace(counted, line_runs=plain).tally()

    assert tally.mistakes == []
    assert tally.counts[LINE, EXACT] > 5 * SIZE
    assert tally.counts[ENTRY, EXACT] >= SIZE


def test_a_real_program_agrees_with_gcov_when_unoptimized():
    cjson = next(program for program in PROGRAMS if program.name == "cjson")
    tally = judge_real("gcc 12", "O0", cjson, truth_of(cjson))

    assert tally.mistakes == []
    assert tally.counts[LINE, EXACT] > 300
    assert tally.counts[ENTRY, EXACT] > 30


def test_the_judge_notices_a_wrong_count():
    counted = count_generated("gcc 12", "O0", seed=2, size=SIZE)
    seen, before = counted.seen, counted.tally().counts
    too_many, marked, missing, *_ = (line for line, runs in counted.line_runs.items() if runs)
    never_ran = next(line for line, runs in counted.line_runs.items()
                     if not runs and line in seen.line_marks)

    seen.line_hits.update([too_many, marked, never_ran])
    seen.line_marks[marked] = "vectorized"
    del seen.line_marks[missing]
    seen.entry_hits["record"] -= 1
    del seen.declarations["drive"]

    assert counted.tally().counts - before == {
        (LINE, WRONG): 2, (LINE, MARKED): 1, (LINE, UNPROBEABLE): 1,
        (ENTRY, WRONG): 1, (ENTRY, UNPROBEABLE): 1}


def test_a_row_fails_above_its_ceiling():
    tally = Tally()
    assert list(excesses("real gcc 12 O2", tally)) == ["real gcc 12 O2: no line is exact and right"]
    tally.counts[LINE, EXACT] = 100
    assert list(excesses("real gcc 12 O2", tally)) == []

    tally.counts[LINE, WRONG] = 100
    [failure] = excesses("real gcc 12 O2", tally)
    assert "50.00% of lines are wrong" in failure
