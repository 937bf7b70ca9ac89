"""The containers of libstdc++ and libc++, against what the program's own iterators give."""
import re

import pytest

from harness import build, parse_lines, symtap

# clang describes fewer of the library's classes than gcc does, and clang 19 fewer than clang 14.
BUILDS = ["g++ -O2", "clang++-19 -O0", "libc++-14 -O0", "libc++-19 -O1"]
each_build = pytest.mark.parametrize("how", BUILDS)


def program(how):
    return build("cxx-containers", f"{how} -g -std=c++20")


def run(how, folder, *arguments):
    """What the program says that it holds, and symtap's hits."""
    output = folder / "hits"
    result = symtap("trace", "--json", "-o", output, *arguments, "--", program(how), "print")
    hits = [item for item in parse_lines(output.read_text()) if item["type"] == "hit"]
    return result.objects, hits


def values_of(hits, probe):
    return [hit["values"] for hit in hits if hit["probe"] == probe]


@each_build
def test_all_elements_are_shown_in_the_order_of_the_iterators(how, tmp_path):
    truths, hits = run(how, tmp_path, "--rich", "--max-array", 70, "look all, size")
    assert [hit["unavailable"] for hit in hits] == [{}] * len(truths)
    assert [{**hit["values"]["all"], "size": hit["values"]["size"]} for hit in hits] == truths
    assert not any(hit.get("truncated") for hit in hits)


@each_build
def test_a_long_container_is_cut_and_marked(how, tmp_path):
    names = ["bits", "squares", "by_name", "ring", "chain", "ends", "part"]
    listed = ", ".join(f"{name}=all.{name}" for name in names)
    truths, hits = run(how, tmp_path, "--rich", "--max-array", 22, f"look {listed}")

    for truth, hit in zip(truths, hits, strict=True):
        assert hit["values"] == {name: truth[name][:22] for name in names}
        assert set(hit.get("truncated", [])) == {name for name in names if len(truth[name]) > 22}
        assert hit["unavailable"] == {}


@each_build
def test_subscripts_conditions_and_smart_pointers(how, tmp_path):
    names = ["words", "bits", "part", "fixed", "ends", "blocks", "queue"]
    listed = ", ".join(f"{name}=all.{name}[size - 1]" for name in names)
    alphabet = "abcdefghijklmnopqrstuvwxyz"
    truths, hits = run(
        how, tmp_path, "--rich", f"look {listed}",
        f'look size if all.text == "ab" || all.text == "{alphabet[:22]}"',
        f'look size if all.view == "{alphabet[:23]}" || all.words[0] != "a"',
        "look n=*all.maybe, second=all.three[1] if all.maybe",
        "own x=unique->x, point=*shared, none if unique != 0 && shared")

    def last(truth, name):
        index = truth["size"] - 1
        return truth[name][index] if 0 <= index < len(truth[name]) else None

    assert values_of(hits, 0) == [{name: last(truth, name) for name in names} for truth in truths]
    assert set(hits[0]["unavailable"][name] for name in ("bits", "ends")) == {
        "the index is out of range"}
    assert values_of(hits, 1) == [{"size": 2}, {"size": 22}]
    assert values_of(hits, 2) == [{"size": 23}]
    assert values_of(hits, 3) == [{"n": truth["maybe"], "second": truth["three"][1]}
                                  for truth in truths[1:]]
    assert [(seen["x"], seen["point"], len(seen["none"])) for seen in values_of(hits, 4)] == [
        (1, {"x": 3, "y": 4}, 0)]


@each_build
def test_damage_is_marked(how, tmp_path):
    truths, hits = run(how, tmp_path, "--rich", "damaged ring=all.ring, squares=all.squares")
    values, reasons = hits[0]["values"], hits[0]["unavailable"]

    assert values["ring"] == truths[-1]["ring"][:3]
    assert "cycle" in reasons["ring"]
    assert values["squares"] == truths[-1]["squares"][:1]
    assert "unreadable memory" in reasons["squares"]


@pytest.mark.parametrize("how, count, start, member", [
    ("g++ -O2", "_M_t._M_impl._M_node_count", "_M_impl._M_start._M_cur", "_M_t"),
    ("libc++-14 -O0", "__tree_.__pair3_.__value_", "__map_.__begin_", "__tree_"),
])
def test_the_members_stay_in_reach_and_in_plain_json(how, count, start, member, tmp_path):
    probe = f"look n=all.squares.{count}, start=all.stack.c.{start}, squares=all.squares"
    truths, hits = run(how, tmp_path, probe)

    assert [hit["values"]["n"] for hit in hits] == [len(truth["squares"]) for truth in truths]
    assert re.fullmatch("0x[0-9a-f]+", hits[-1]["values"]["start"])
    assert list(hits[-1]["values"]["squares"]) == [member]
