"""Arguments and results of C and C++ where the convention, or DWARF, is not what it seems."""
import re

import pytest

from harness import build, listing, sh, trace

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
