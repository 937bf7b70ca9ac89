"""What the release stored or offered still works. The files that these tests compare with were
made by the released binary, and are never made again."""
import json
import re
import struct

import pytest

from harness import FIXTURES, build, symtap

FOLDER = FIXTURES / "released-plans"
NAMES = sorted(path.stem for path in (FOLDER / "plans").iterdir())
RECORD_SIZES = {"files": 24, "probes": 16, "sites": 120, "callers": 12, "operations": 24,
                "shapes": 24, "links": 16}


def plan_bytes(name):
    return bytes.fromhex((FOLDER / f"plans/{name}.hex").read_text())


def run_plan(name, folder, *options):
    (folder / "plan").write_bytes(plan_bytes(name))
    return symtap("trace", *options, "--plan", folder / "plan", "--", build("released-plans")).out


def steady_text(output):
    """Without times of day, process ids and durations."""
    output = re.sub(r"^[\d:.]{15}  prog +\d+  ", "", output, flags=re.M)
    return re.sub(r"  \([\d.]+ \w?s\)$", "  (DURATION)", output, flags=re.M)


def steady_json(output):
    return re.sub(r'"(time_ns|pid|tid|duration_ns)":\d+', r'"\1":0', output)


@pytest.mark.parametrize("name", NAMES)
def test_a_released_plan_prints_what_it_did(name, tmp_path):
    expected = (FOLDER / f"expected/{name}.txt").read_text()
    assert steady_text(run_plan(name, tmp_path)) == expected


@pytest.mark.parametrize("name", NAMES)
def test_a_released_plan_keeps_every_key_of_its_json(name, tmp_path):
    expected = map(json.loads, (FOLDER / f"expected/{name}.jsonl").read_text().splitlines())
    printed = map(json.loads, steady_json(run_plan(name, tmp_path, "--json")).splitlines())
    for old, new in zip(expected, printed, strict=True):
        assert {key: new[key] for key in old} == old


def records_of(plan):
    """Each table's records, by the format in docs/plans.md."""
    (strings,), at = struct.unpack_from("<I", plan, 16), 20
    for _ in range(strings):
        at = plan.index(0, at) + 1
    tables = {}
    for name, size in RECORD_SIZES.items():
        (count,), at = struct.unpack_from("<I", plan, at), at + 4
        tables[name] = [plan[at + i * size:at + (i + 1) * size] for i in range(count)]
        at += count * size
    return tables


@pytest.mark.parametrize("table, kinds", [("operations", 37), ("shapes", 19)])
def test_the_plans_use_all_of_version_1(table, kinds):
    used = {record[0] for name in NAMES for record in records_of(plan_bytes(name))[table]}
    assert used == set(range(kinds))


def test_the_first_plan_still_runs(tmp_path):
    (tmp_path / "plan").write_bytes(bytes.fromhex((FIXTURES / "plan-v1/plan.hex").read_text()))
    result = symtap("trace", "--json", "--plan", tmp_path / "plan", "--", build("plan-v1"))
    assert result.values() == [(42, "kept")]


def test_a_plan_of_version_2_still_runs(tmp_path):
    (tmp_path / "plan").write_bytes(bytes.fromhex((FIXTURES / "plan-v2/plan.hex").read_text()))
    result = symtap("trace", "--json", "--plan", tmp_path / "plan", "--", build("plan-v2"))

    ((first, second), *numbers), = result.values()
    assert first == {"next": first["next"], "words": ["one", None, "three"],
                     "access": "READ|APPEND", "peer": "127.0.0.1", "visit": "show"}
    assert second == {"next": "0x0", "words": [], "access": "CREATE", "peer": "0.0.0.0",
                      "visit": "0x0"}
    assert numbers == [len("select a order by b"), 2.75, 2]
