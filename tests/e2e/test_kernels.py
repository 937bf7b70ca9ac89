"""The checks of `make kernels`, on a sample and on two kernels."""
import sys

import pytest

from harness import ROOT

sys.path.append(str(ROOT / "tests/kernels"))
from outcomes import compare_hits, outcomes_on  # noqa: E402
from programs import EXACT, SAMPLE, fixture  # noqa: E402

KERNELS = ["6.1", "6.18"]


def differences_of(outcomes):
    return [f"{outcome}: {text}" for outcome in outcomes for text in outcome.differences]


@pytest.mark.parametrize("kernel", KERNELS)
def test_probes_fire_and_change_nothing(kernel):
    assert differences_of(outcomes_on(kernel, "sample", SAMPLE)) == []


def test_the_kernels_give_the_same_hits():
    outcomes = [outcome for kernel in KERNELS for outcome in outcomes_on(kernel, "sample", SAMPLE)]
    compare_hits(outcomes)
    assert differences_of(outcomes) == []


def test_a_changed_result_and_a_silent_probe_are_differences():
    program = fixture("sees-breakpoint", "gcc -O2 -g", points=("watched",), modes=(EXACT,))
    [outcome] = outcomes_on("6.18", "sees-breakpoint", [program])
    assert outcome.differences == ["status 1, and 0 untraced",
                                   "printed 'probed', and 'not probed' untraced",
                                   "none of the probes under test fired"]
