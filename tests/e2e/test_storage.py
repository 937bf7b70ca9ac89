"""A value comes from the storage that the program uses: not an old copy's, or another call's."""
import pytest

from harness import build, symtap
from table import Case, Why, matches, values_of

SHARED = Why("same frame address")
UNUSED = Why("not yet used")


def run(case, how):
    case.check(symtap("trace", "--json", *case.arguments(how)), how)


@pytest.mark.parametrize("how", ["gcc -O2 -g", "gcc -O2 -g -static", "clang -O0 -g"])
def test_calls_with_one_frame_address_keep_apart(how):
    ids, results = [SHARED, SHARED, SHARED, 4], [10, 20, 30, 40]
    run(Case("shared-stack", [how], {
        "job%return @entry(id), $return": list(zip(ids, results)),
        "job%return @entry(id) + 0": ids,
        "job%span id, $return, $duration > 0": list(zip(ids, results, [SHARED] * 3 + [True])),
        "jumpy%return @entry(n), $return": [(2, 200), (4, 400)] * 2,
    }), how)
    at_line = [Why("coroutines may share")] * 4 if "-O2" in how else [1, 2, 3, 4]
    run(Case("shared-stack", [how], {"{resumed} id": at_line}), how)


def test_a_tail_call_keeps_its_frame_open():
    program = build("shared-stack", "gcc -O2 -g")
    first = symtap("trace", "--json", "relay%return @entry(id), $return", "--", program).hits[0]
    assert matches([SHARED, 10], values_of(first), is_optimized=True)


def run_plug(compiler, kind, loads, probes):
    """`loads` are what the host loads: "plug" for the probed library, or "other"."""
    files = {"plug": f"{{dir}}/{compiler}-{kind}.so", "other": f"{{dir}}/{compiler}-other.so"}
    arguments = [load.replace(load.lstrip("+"), files[load.lstrip("+")]) for load in loads]
    case = Case("tls-after-reload", [], probes, options=("-x", files["plug"]), args=arguments)
    run(case, f"{compiler}-host")


@pytest.mark.parametrize("kind, first", [("plain", UNUSED), ("large", UNUSED), ("descriptors", 5),
                                         ("initial-exec", 5)])
def test_a_reloaded_library_has_new_thread_locals(kind, first):
    run_plug("gcc", kind, ["plug", "plug", "other", "plug"], {
        "plug calls": [first, 6] * 3,
        "{counted} calls, own": [(6, 31), (7, 32)] * 3,
    })


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
@pytest.mark.parametrize("kind", ["plain", "descriptors", "large"])
def test_thread_locals_outlast_the_loading_of_another_library(compiler, kind):
    run_plug(compiler, kind, ["+plug", "other"], {
        "{counted} calls, own": [(6, 31), (7, 32), (8, 33)],
    })


@pytest.mark.parametrize("compiler, kind", [("gcc", "plain"), ("gcc", "descriptors"),
                                            ("gcc", "initial-exec"), ("musl-gcc", "plain")])
def test_interposed_variables_are_the_programs(compiler, kind):
    run_plug(compiler, kind, ["plug"], {
        "{counted} shared_local, shared_global, unused_global": [(70, 80, Why("own copy"))] * 2,
    })


def test_a_library_that_uses_a_hidden_alias_has_its_own_variable():
    run_plug("gcc", "plain", ["plug"], {"{counted} aliased_global": [61, 62]})


def test_errno_is_each_threads_own():
    run(Case("tls-after-reload", [], {"srandom errno": [33, 44]}, options=("-x", "libc")), "errno")


@pytest.mark.parametrize("how, level", [("prog", Why("not one symbol")),
                                        ("prog-stripped", Why("stripped static")),
                                        ("prog-intel-clang", 5)])
def test_a_markers_static_is_not_taken_for_a_global(how, level):
    run(Case("usdt-symbols", [how], {"usdt:t:level": [level], "usdt:t:used": [12]}), how)


@pytest.mark.parametrize("how", ["prog", "prog-intel", "prog-intel-fixed", "prog-intel-clang"])
def test_a_markers_operands_in_either_syntax(how):
    run(Case("usdt-symbols", [how], {"usdt:t:forms": [(3, -7, 22, 20, 11, 12, 17)]}), how)
