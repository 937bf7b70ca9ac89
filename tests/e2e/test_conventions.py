"""Arguments and results of C and C++ where the convention, or DWARF, is not what it seems."""
import re

import pytest

from harness import build, listing, sh, symtap, trace
from table import Case

BUILDS = [f"{compiler} {level} -g" for compiler in ("gcc", "clang", "clang-19")
          for level in ("-O0", "-O2")]


def is_right_or_unavailable(seen, truth):
    if isinstance(seen, dict):
        return all(is_right_or_unavailable(seen[name], truth[name]) for name in truth)
    return seen in (None, truth)


def test_classes_that_are_returned_in_registers_and_in_memory():
    program = build("cxx-return-class")
    result = trace(program, "num%return", "find@main.cc%return", "pin%return $return.a")
    assert [result.values(probe) for probe in range(3)] == [
        [(4,)], [(re.search(r"^0x\w+$", result.out, re.M)[0],)], [(4,)]]


@pytest.mark.parametrize("how", ["gcc -O0 -g", "gcc -O2 -g"])
def test_pairs_of_registers_that_gcc_describes_wrongly(how):
    assert trace(build("conventions", how), "wide").values() == [(10, 11, -12, 13, 14)]


@pytest.mark.parametrize("how", BUILDS)
def test_other_conventions_give_no_wrong_value(how):
    expected = {"windows": {"a": 1, "s": {"a": 2, "b": 3}},
                "windows%return": {"$return": {"a": 3, "b": 3}},
                "windows_alone%return": {"$return": {"a": 5, "b": 6}},
                "unnamed_bit_field": {"h": {"f": 1, "n": 7}, "s": {"a": 1, "b": 2}},
                "unnamed_bit_field%return": {"$return": {"f": 1, "n": 10}}}
    hits = trace(build("conventions", how), *expected).hits
    assert len(hits) == len(expected) and hits[0]["values"]["a"] == 1
    for hit in hits:
        assert is_right_or_unavailable(hit["values"], list(expected.values())[hit["probe"]]), hit


@pytest.mark.parametrize("how", ["gcc -O2 -g", "clang-19 -O2 -g"])
def test_an_interrupt_handler_gets_nothing_in_registers(how):
    (site,) = listing("vars", build("conventions", how), "handler")
    assert len(site["variables"]) == 2
    assert not any(re.search("r[ds]i", variable.get("location") or "")
                   for variable in site["variables"])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_variable_that_has_not_been_assigned_yet(compiler, tmp_path):
    (tmp_path / "main.c").write_text("int main(int argc, char **argv)\n{\n    int late;\n"
                                     "    late = argc + 6;\n    return late - 7;\n}\n")
    sh(compiler, "-O0", "-g", "main.c", cwd=tmp_path)
    before, after = trace(tmp_path / "a.out", "main.c:4 late", "main.c:5 late").hits
    assert before["unavailable"]["late"].startswith("not initialized here")
    assert after["values"] == {"late": 7}


@pytest.mark.parametrize("how", ["gcc -O2 -g", "gcc -O2 -g -flto", "gcc -O2 -g -fno-var-tracking",
                                 "clang -O2 -g", "clang-19 -O2 -g"])
def test_an_entry_never_shows_what_is_assigned_later(how):
    # clang 14 leaves nothing of bump.
    hits = trace(build("reassigned", how), "[bs][uc]*@main.c", "shade").hits
    assert len(hits) in (4, 6)
    for position, hit in enumerate(hits):
        step = 1 if position < len(hits) // 2 else 2
        passed = {"value": 100, "step": step, "color": {"red": step, "green": 200, "blue": 7}}
        for name, seen in hit["values"].items():
            assert is_right_or_unavailable(seen, passed[name]), hit
    assert any(hit["values"]["step"] for hit in hits) or "-fno-var-tracking" in how


def test_what_is_only_widened_or_spilled_is_read():
    for how, probes in (("gcc -O2 -g", {"{widened} length": [5, 10]}),
                        ("gcc -O0 -g", {"weigh sample.weight": [1.5, 1.5]})):
        case = Case("reassigned", [how], probes)
        case.check(symtap("trace", "--json", *case.arguments(how)), how)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_destructor_that_its_constraint_rules_out(level):
    result = trace(build("cxx-signatures", f"g++ -std=c++20 {level} -g"),
                   "advance@main.cc box.held", "advance@main.cc%return $return.held")
    assert result.values(0) == [(41,)]
    assert result.values(1) in ([(42,)], [(None,)])


@pytest.mark.parametrize("compiler, pack", [("g++", "args"), ("clang++-19", "values")])
def test_the_parameters_are_those_of_the_source(compiler, pack):
    program = build("cxx-signatures", f"{compiler} -std=c++20 -O0 -g")
    made, printed = trace(program, "Shape::Shape", "print").hits
    assert list(made["values"]) == ["this", "sides"]
    assert [printed["values"][f"{pack}#{i}"] for i in range(3)] == [42, 4, 8]


def test_a_method_in_a_vtable_keeps_its_result():
    program = build("cxx-signatures", "clang++-19 -std=c++20 -O2 -g -flto")
    assert trace(program, "Shape::area%return").values() == [(4,), (8,)]


def test_a_slot_is_not_read_from_a_released_frame():
    result = trace(build("c-epilogue", "clang -O2 -g"), "spills%return share")
    assert result.values() in ([(None,)], [(1.5,)])
