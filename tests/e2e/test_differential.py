"""symtap against gdb and against what programs print, at a small size. See docs/accuracy.md."""
import sys
from functools import reduce

import pytest

from harness import ROOT

sys.path.insert(0, str(ROOT / "tests/differential"))
from compare import DIFFERENT, EQUAL, ONLY_GDB, compare  # noqa: E402
from run import groups  # noqa: E402
from sites import Tally  # noqa: E402

GROUPS = groups(full=False)


@pytest.mark.parametrize("name", GROUPS)
def test_values_agree(name):
    tally = reduce(Tally.add, (job() for job in GROUPS[name]))
    assert [note for verdict, note in tally.notes if verdict == DIFFERENT] == []
    assert tally.counts[EQUAL] >= 30
    assert tally.share() >= 0.98, [note for verdict, note in tally.notes if verdict == ONLY_GDB]


@pytest.mark.parametrize("tree, right, wrong", [
    (["int", -1], -1, 255),
    (["float", 0.5, 4], 0.5, 0.25),
    (["enum", 1, ["GREEN"]], "GREEN", "RED"),
    (["pointer", 16, None], "0x10", "0x11"),
    (["pointer", 16, "686900"], "hi", "h"),
    (["array", [["int", 1]]], [1], [1, 2]),
    (["struct", {"a": ["int", 1]}], {"a": 1}, {"a": 2}),
])
def test_a_wrong_value_is_noticed(tree, right, wrong):
    for shown, verdict in ((right, EQUAL), (wrong, DIFFERENT), (None, ONLY_GDB)):
        found = compare({"v": tree}, {"values": {"v": shown}, "unavailable": {}})
        assert [outcome[0] for outcome in found.values()] == [verdict]
