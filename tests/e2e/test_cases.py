"""Every case under real uprobes. Moving sites to cheaper instructions must change nothing."""
import pytest

from cases import CASES
from harness import symtap

RUNS = [pytest.param(case, how, id=f"{case.fixture}-{number}-{how}")
        for number, case in enumerate(CASES) for how in case.builds]


@pytest.mark.parametrize("case, how", RUNS)
def test_case(case, how):
    for placing in ((), ("--exact",)):
        case.check(symtap("trace", "--json", *placing, *case.arguments(how)), how)


@pytest.mark.parametrize("fixture", ["prologue", "usdt-semaphore"])
def test_perf_events_give_the_same(fixture):
    case = next(case for case in CASES if case.fixture == fixture)
    case.check(symtap("trace", "--json", "--attach=perf", *case.arguments("prog")), "prog")
