"""Parts of DWARF that ordinary builds of C seldom use. Each fixture's CASE.md has the answers."""
import pytest

from harness import symtap
from table import Case, Maybe, Why

BIT_INSTRUCTIONS = "-mpopcnt -mlzcnt -mbmi"
COLUMNS = [[11, 21], [12, 22], [13, 23]]
HEADER = {"port": 443, "seq": 1, "deltas": [-2, 3], "ratio": 1.5, "kind": Why("big-endian"),
          "version": Why("big-endian")}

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
    Case("computed-values", ["gcc -O2 -g"], {
        "{narrow} third": [411, Maybe(1431655750), Maybe(411)],
    }),
    Case("computed-values", ["gcc -O2 -g", "clang -O2 -g", "clang-19 -O2 -g"], {
        "{narrow} shifted, rest": [(77, 4), (Maybe(0xffffffd), Maybe(-5)), (Maybe(77), Maybe(4))],
    }),
    Case("computed-values", ["gcc -O2 -g"], {"{narrow} cut": [77, 0xfffffffd, Why("width")]}),
    Case("computed-values", ["clang -O2 -g", "clang-19 -O2 -g"], {
        "{narrow} cut": [77, 0xfffffffd, 0x50000000 + 77],
    }),
    Case("computed-values", ["gcc -O2 -g", "gcc -O2 -gdwarf-4", "gcc -O2 -g -flto"], {
        "dropped unused": [41, 102, -7],
        "dropped%return unused": [41, 102, -7],
    }),
    Case("dwarf-procedures", ["c"], {
        "take by_call2, by_call4, by_call_ref, defaulted": [(41, 42, 43, 7)],
        "take+1 defaulted": [20],
        "take late": [Why("DW_AT_start_scope")],
        "take scaled": [Why("DW_AT_binary_scale")],
    }),
    Case("dwarf-procedures", ["ada"], {"take by_call2": [Why("DW_LANG_Ada95")]}),
    Case("array-shapes", ["fortran"], {
        "main.f90:11 v, s, heap": [([10, 20, 30], [50, 60, 70, 80], [7, 8, 9])],
        "main.f90:11 m, table": [(COLUMNS, COLUMNS)],
        "main.f90:11 unallocated": [Why("not allocated")],
        "main.f90:11 odd": [Why("not contiguous")],
        "main.f90:11 s[5]": [Why("subscript")],
    }),
    Case("array-shapes", ["vla"], {"show grid[1][1]": [Why("bounds")], "{show} grid[1][1]": [5]}),
    Case("array-shapes", ["vla-clang"], {"show grid[1][1]": [Why("size")], "show rows": [2]}),
    Case("ignored-attributes", ["endian"], {
        "show h->port, h->seq if h->port == 443": [(443, 1)],
        "show *h, h[0..1]": [(HEADER, [HEADER])],
        "show h->deltas[1]": [Why("big-endian")],
    }),
    Case("ignored-attributes", ["implicit"], {
        "implicit.c:6 at[0], at[1], at[2], *at, at[0..3]": [(122, 33, 44, 122, [122, 33, 44])],
    }),
]

RUNS = [pytest.param(case, how, id=f"{case.fixture}-{number}-{how}")
        for number, case in enumerate(CASES) for how in case.builds]


@pytest.mark.parametrize("case, how", RUNS)
def test_dwarf_feature(case, how):
    result = symtap("trace", "--json", *case.arguments(how))
    case.check(result, how)
    assert "damaged" not in result.err
