"""Parts of DWARF that ordinary builds of C seldom use. Each fixture's CASE.md has the answers."""
import pytest

from harness import symtap
from table import Case, Maybe

BIT_INSTRUCTIONS = "-mpopcnt -mlzcnt -mbmi"

CASES = [
    Case("debug-formats", ["gcc -O2 -gdwarf-2", "gcc -O2 -g -gvariable-location-views=incompat5"], {
        "{width} span->to": [10],
        "{step} step": [4],
        "measure%return": [7],
    }),
    Case("debug-formats", ["single-4", "single-5", "clang -O2 -g -mllvm -minimize-addr-in-v5=Form",
                           "clang-19 -O2 -g -mllvm -minimize-addr-in-v5=Expressions"], {
        "measure from, to": [(3, 10)],
        "width 1": [1],
        "measure%return": [7],
    }),
    Case("computed-values", [f"gcc -O2 -g {BIT_INSTRUCTIONS}"], {
        "count%return result": [0, 9],
        "leading%return result": [63, 43],
        "trailing%return result": [63, 10],
        "swapped%return result": [0x0807060504030201],
    }),
    Case("computed-values", ["gcc -O2 -g"], {"{narrow} third": [411, Maybe(1431655750), Maybe(411)]}),
    Case("computed-values", ["gcc -O2 -g", "clang -O2 -g", "clang-19 -O2 -g"], {
        "{narrow} shifted, rest": [(77, 4), (Maybe(0xffffffd), Maybe(-5)), (Maybe(77), Maybe(4))],
    }),
    Case("computed-values", ["gcc -O2 -g", "gcc -O2 -gdwarf-4", "gcc -O2 -g -flto"], {
        "dropped unused": [41, 102, -7],
        "dropped%return unused": [41, 102, -7],
    }),
    Case("dwarf-procedures", ["c"], {
        "take by_call2, by_call4, by_call_ref, defaulted": [(41, 42, 43, 7)],
        "take+1 defaulted": [20],
    }),
]

RUNS = [pytest.param(case, how, id=f"{case.fixture}-{number}-{how}")
        for number, case in enumerate(CASES) for how in case.builds]


@pytest.mark.parametrize("case, how", RUNS)
def test_dwarf_feature(case, how):
    result = symtap("trace", "--json", *case.arguments(how))
    case.check(result)
    assert "damaged" not in result.err
