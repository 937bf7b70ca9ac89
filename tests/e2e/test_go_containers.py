"""Go's interfaces, maps and other views, against what the program finds by reflection."""
import json
from collections import defaultdict
from functools import cache

import pytest

from harness import build, made_once, parse_lines, symtap

BUILDS = ["go -trimpath", "go -buildmode=pie -gcflags=-N", "go1.26 -trimpath"]
each_build = pytest.mark.parametrize("how", BUILDS)

GROUPS = [
    "NoError Plain Wrapped Path Errno Own NilPointer Errors Stringer",
    "Nothing Int Text Struct Pointer Direct Bare Map Mixed",
    "NilMap Empty Small Named Full Set Indirect Nested ByInterface", "Shared",
    "NilChannel Unbuffered Buffered NilBytes Bytes Zero Now Wall Old Zoned Durations States",
    "NilFunction Function Closure Method",
]
# For each of the four calls of take, whether it holds.
CONDITIONS = {
    "Err != nil": "0111", "nil == Value": "1000", "Bytes == nil": "1001", "Table != nil": "0110",
    "Queue == nil": "1001", "Call != nil": "0110", "Place == nil": "1001",
    "Err == io.EOF": "0100", "Err != syscall.ENOENT": "1101", "Err == fs.ErrNotExist": "0000",
    "State == main.Running": "0100", "State == Failed": "0010", "State < Idle": "0010",
    "State + 31 == Limit": "0001", "Wait > time.Millisecond": "0110",
    'Bytes == "GET /\\r\\n"': "0100", "Err.data == 0": "1001", "When.wall == 0": "1000",
    "len(Table) == 1": "0100", "len(Queue) == 2": "0100", "len(Bytes) == 0": "1011",
}
PROBES = {
    **{group: "main.ready " + ", ".join(f"{name}=all.{name}" for name in group.split())
       for group in GROUPS},
    "flawed": "main.ready huge, miscounted, written, endless, unlisted, made",
    "changed": "main.changed m",
    "take": "main.take",
    "result": "main.take%return",
    "conditions": "main.take " + ", ".join(f"c{i}={text}" for i, text in enumerate(CONDITIONS)),
    "parts": 'main.take Err.type, Err.message, is_end=Err.message ~ "E*" if Err != nil',
    "goroutine": "main.identify $goid",
}


@cache
def traced(how):
    """One run for all tests: the program's reports by label, and the hits by their probe's name."""
    def run(folder):
        result = symtap("trace", "--json", "--rich", "--max-array", 256, "--max-depth", 5, "-o",
                        folder / "hits", *PROBES.values(), "--", build("go-containers", how))
        (folder / "reports").write_text(result.out)

    folder = made_once(f"go-containers traced {how}", run)
    reports, hits = defaultdict(list), defaultdict(list)
    for report in parse_lines((folder / "reports").read_text()):
        for label, value in report.items():
            reports[label].append(in_order(value))
    for hit in parse_lines((folder / "hits").read_text())[:-1]:
        hits[list(PROBES)[hit["probe"]]].append({**hit, "values": in_order(hit["values"])})
    return reports, hits


def in_order(value):
    """With the entries of its maps sorted."""
    if isinstance(value, dict):
        return {name: in_order(part) for name, part in value.items()}
    if not isinstance(value, list):
        return value
    parts = [in_order(part) for part in value]
    is_map = parts and isinstance(parts[0], dict) and "key" in parts[0]
    return sorted(parts, key=lambda entry: json.dumps(entry["key"])) if is_map else parts


@each_build
def test_values_are_the_programs_own(how):
    reports, hits = traced(how)
    shown = {name: value for group in GROUPS for name, value in hits[group][0]["values"].items()}
    assert shown == reports["all"][0]
    assert not any(hits[group][0].get("truncated") for group in GROUPS)


@each_build
def test_parameters_and_results(how):
    reports, hits = traced(how)
    assert [hit["values"] for hit in hits["take"]] == reports["take"]
    assert [hit["values"]["$return"][1] for hit in hits["result"]] == [
        call["Err"] for call in reports["take"]]


@each_build
def test_map_while_it_grows(how):
    reports, hits = traced(how)
    assert [hit["values"]["m"] for hit in hits["changed"]] == reports["changed"]
    assert not any(hit["unavailable"] for hit in hits["changed"])


@each_build
def test_conditions(how):
    _, hits = traced(how)
    truths = zip(*(hit["values"].values() for hit in hits["conditions"]))
    assert {text: "".join(str(int(truth)) for truth in row)
            for text, row in zip(CONDITIONS, truths)} == CONDITIONS


@each_build
def test_type_and_message_in_expressions(how):
    reports, hits = traced(how)
    errors = [call["Err"] for call in reports["take"] if call["Err"] != "nil"]
    assert [tuple(hit["values"].values()) for hit in hits["parts"]] == [
        (error["type"], error.get("message"), "message" in error or None) for error in errors]


@each_build
def test_goroutine_ids(how):
    reports, hits = traced(how)
    assert [hit["values"]["$goid"] for hit in hits["goroutine"]] == reports["goroutine"]


@each_build
def test_what_is_not_shown_in_full_is_marked(how):
    (hit,) = traced(how)[1]["flawed"]
    values, reasons = hit["values"], hit["unavailable"]
    assert len({entry["key"] for entry in values["huge"]}) == 256 and "huge" in hit["truncated"]
    assert all(entry["value"] == entry["key"] ** 2 for entry in values["huge"])
    assert "changing or corrupt" in reasons["miscounted"]
    assert values["written"] is None and "writing" in reasons["written"]
    assert any(path.startswith("endless") for path in hit["truncated"])
    assert values["unlisted"] == {"type": "*runtime.Frames", "value": None}
    assert values["made"] == {"type": None, "value": None}


def test_json_keeps_its_shapes_without_rich(tmp_path):
    symtap("trace", "--json", "-o", tmp_path / "hits",
           "main.take Err, State, Bytes, Bytes[0..2], Table, Wait, When if Err == io.EOF", "--",
           build("go-containers", BUILDS[0]))
    hit, _ = parse_lines((tmp_path / "hits").read_text())
    error, state, data, start, table, wait, when = hit["values"].values()
    assert (list(error), list(when)) == (["tab", "data"], ["wall", "ext", "loc"])
    assert (state, data, start, wait) == (1, list(b"GET /\r\n"), list(b"GE"), 5000000)
    assert int(table, 16)


def test_no_goroutine_in_c():
    result = symtap("resolve", build("server", "gcc -O2 -g"), "handle $goid", status=None)
    assert "not Go" in result.out + result.err
