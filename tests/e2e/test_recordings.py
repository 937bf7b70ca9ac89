"""trace --record and report: against the program's known values, and against live traces."""
import datetime
import json
import os
import re
import shutil
import struct
import subprocess
import time
import zlib

import pytest

from harness import FIXTURES, SYMTAP, build, line_of, made_once, symtap

FIXTURE = "recording-v1"
NUMBERS = list(range(-1, 5))
PROBES = ["work n, name", "leaf%return", 'work%span name as "work {name}"']
PLAN, HIT = 2, 7


def program(flags="-O1"):
    return build(FIXTURE, f"g++ {flags} -g")


def record(path, *words, args=(), flags="-O1", **options):
    return symtap("trace", "--record", path, *words, "--", program(flags), *args, **options)


def recording():
    """With stacks. What the same trace has printed is beside it."""
    def make(folder):
        (folder / "live").write_text(record(folder / "rec", "--json", "--stack", *PROBES).out)
    return made_once("recording", make) / "rec"


def report(*words, **options):
    return symtap("report", "--json", *words, **options)


def numbers_in(result):
    return [hit["values"]["n"] for hit in result.hits if hit["probe"] == 0]


def entries(content):
    """The end and kind of each, by docs/recordings.md."""
    assert content[:12] == b"symtap\0R\1\0\0\0"
    at, checksum = 12, 0
    while at < len(content):
        size, kind, check = struct.unpack_from("<IBB", content, at)
        assert check == zlib.crc32(content[at:at + 5]) & 0xff
        checksum = zlib.crc32(content[at:at + 6 + size], checksum)
        at += 6 + size + 4
        assert content[at - 4:at] == struct.pack("<I", checksum)
        yield at, kind


def test_a_report_is_what_the_trace_printed():
    result = report(recording())
    assert numbers_in(result) == NUMBERS
    assert [frame["function"] for frame in result.hits[0]["stack"]][:2] == ["work", "main"]
    assert result.out == recording().with_name("live").read_text()
    assert not any("stack" in hit for hit in report(recording(), "--no-stack").hits)


def test_it_needs_neither_root_nor_the_program(tmp_path):
    copy = shutil.copy(program(), tmp_path / "gone")
    assert symtap("trace", "--record", tmp_path / "rec", "--stack", "leaf", "--", copy).out == ""
    os.remove(copy)

    with open(tmp_path / "rec") as file:
        result = symtap("report", "-", "--format", "folded", stdin=file,
                        prefix=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    assert result.out.startswith("leaf;") and result.out.endswith(";main;work;leaf 9\n")


@pytest.mark.parametrize("summary", ["--count", "--hist", "--stats"])
def test_summaries_are_as_live(summary, tmp_path):
    probes = ["work n, name", "work ratio", "work grade", "leaf%return", "watch:total",
              "work%span n, $return > 0", "work%return @entry(n)/x"]
    record(tmp_path / "rec", *probes)
    live = symtap("trace", "--json", summary, *probes, "--", program())
    rows = report(tmp_path / "rec", summary).objects[:-1]
    assert rows == live.objects[:-1]
    assert sum(row["count"] for row in rows if row["probe"] == 0) == len(NUMBERS)


def test_a_span_without_a_number_measures_its_duration():
    durations = [hit["duration_ns"] for hit in report(recording(), "--probe", 2).hits
                 if hit["values"] == {"name": "odd"}]
    rows = report(recording(), "--stats", "--probe", "work%span").of_type("stats")
    odd, = (row for row in rows if row["values"] == {"name": "odd"})
    assert (odd["of"], odd["count"], odd["sum"]) == ("$duration", 3, sum(durations))
    assert len(report(recording(), "--stats", "--sort", "max", "--top", 1).of_type("stats")) == 1


def test_values_are_rich_or_plain_as_in_a_trace(tmp_path):
    record(tmp_path / "rec", "finish squares, indirect")
    assert "squares={2: 4, 3: 9} indirect=leaf" in symtap("report", tmp_path / "rec").out
    assert "_M_t" in report(tmp_path / "rec").hits[0]["values"]["squares"]
    assert report(tmp_path / "rec", "--rich").values() == [
        ([{"key": 2, "value": 4}, {"key": 3, "value": 9}], "leaf")]


def test_names_reach_other_formats():
    events = json.loads(symtap("report", recording(), "--format", "perfetto").out)["traceEvents"]
    names = [event["name"] for event in events if event["ph"] == "X"]
    assert names == ["work odd", "work even"] * 3


def test_ranges_limits_and_intervals():
    hits = report(recording(), "--probe", 0).hits
    first, last = hits[2]["time_ns"], hits[5]["time_ns"]
    date = datetime.datetime.fromtimestamp(last // 10**9, datetime.timezone.utc)
    assert numbers_in(report(recording(), "--from", f"@{first // 10**9}.{first % 10**9:09}",
                             "--to", f"{date:%Y-%m-%dT%H:%M:%S}.{last % 10**9:09}Z")) == [1, 2, 3]
    assert numbers_in(report(recording(), "--from", "0", "--to", "1h")) == NUMBERS
    assert report(recording(), "--from", "1h").summary["hits"] == 0
    assert numbers_in(report(recording(), "--probe", "work", "-n", 2)) == [-1, 0]

    rows = report(recording(), "--probe", 0, "--count", "--interval", "1ms").of_type("count")
    times = {hit["values"]["n"]: hit["time_ns"] for hit in hits}
    assert len(rows) == len(NUMBERS)
    assert all(row["start_ns"] <= times[row["values"]["n"]] < row["end_ns"] for row in rows)


@pytest.mark.parametrize("words", [
    ["--open", "--stack", "finish%span", "main%span argc", "work%span"],
    ["--calls", 2, "work%span"], ["--annotate", "work"],
    ["--annotate", "work", "work%span if n > 1"],
    ["watch:total"], ["--stack", "watch:total"]], ids=str)
def test_each_kind_of_trace(words, tmp_path):
    live = record(tmp_path / "rec", "--json", *words).objects
    again = report(tmp_path / "rec").objects
    assert len(live) > 1 and again == live


def test_own_summaries_without_printing(tmp_path):
    record(tmp_path / "rec", "--annotate", "work")
    line, = (line for line in report(tmp_path / "rec").of_type("line")
             if line["line"] == line_of(FIXTURE, "odd"))
    assert line["count"] == 3 and "indirect(0)" in line["source"]
    assert "--annotate" in report(tmp_path / "rec", "--count", status=2).err

    record(tmp_path / "rec", "--calls", 1, "work%span")
    calls = [(call["path"], call["count"]) for call in report(tmp_path / "rec").of_type("call")]
    assert calls == [(["work"], 6), (["work", "leaf"], 9)]

    record(tmp_path / "rec", "--open", "finish%span", "work%span")
    groups = report(tmp_path / "rec", "--open", "--count").objects[:-1]
    assert [(group["type"], group["function"]) for group in groups] == [("open", "finish")]


def test_a_fleet_is_reported_as_one(tmp_path):
    rename = ["unshare", "-u", "sh", "-c", 'hostname other && exec "$@"', "sh"]
    record(tmp_path / "rec", "finish", PROBES[0], flags="-O0", prefix=rename)
    hits = report(tmp_path / "rec", recording()).hits
    assert [hit["time_ns"] for hit in hits] == sorted(hit["time_ns"] for hit in hits)
    for host in ("other", os.uname().nodename):
        assert [hit["values"]["n"] for hit in hits
                if hit["host"] == host and hit["probe"] == 1] == NUMBERS

    rows = report(tmp_path / "rec", recording(), "--count", "--probe", "work").of_type("count")
    assert sorted((row["values"]["n"], row["count"]) for row in rows) == [(n, 2) for n in NUMBERS]
    assert "twice" in report(recording(), recording(), status=2).err


def test_sigkill_leaves_all_events(tmp_path):
    path = tmp_path / "rec"
    with subprocess.Popen([SYMTAP, "trace", "--record", path, PROBES[0], "--", program(), "0"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tracer:
        assert tracer.stdout.readline() == b"waiting\n"
        deadline = time.monotonic() + 60
        while len(report(path, status=None).hits) < len(NUMBERS) and time.monotonic() < deadline:
            time.sleep(0.05)
        tracer.kill()
    result = report(path)
    assert numbers_in(result) == NUMBERS and "is cut short" in result.err


def test_a_full_disk_ends_the_trace(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    script = (f'mount -t tmpfs -o size=16k none {disk} && "$@"; status=$?; '
              f'cp {disk}/rec {tmp_path}; exit $status')
    traced = record(disk / "rec", PROBES[0], args=[500], status=1,
                    prefix=["unshare", "-m", "sh", "-c", script, "sh"])
    assert "No space left" in traced.err and "the events that fitted" in traced.err

    result = report(tmp_path / "rec")
    found = numbers_in(result)
    assert len(found) > 100 and found == (NUMBERS * 500)[:len(found)]
    assert "is cut short" in result.err


def test_cuts_and_damage(tmp_path):
    content, path = recording().read_bytes(), tmp_path / "rec"
    ends = [end for end, kind in entries(content) if kind == HIT]
    for size, hits in ((ends[4] - 1, 4), (ends[4], 5), (ends[4] + 3, 5),
                       (len(content) - 1, len(ends))):
        path.write_bytes(content[:size])
        result = report(path)
        assert len(result.hits) == hits and "is cut short" in result.err

    for at in (13, 40, *range(ends[4], ends[4] + 7), ends[-1] - 1, len(content) - 1):
        path.write_bytes(content[:at] + bytes([content[at] ^ 4]) + content[at + 1:])
        assert "is damaged at byte" in report(path, status=1).err


def test_a_watchpoint_in_a_file_that_the_plan_lacks_is_damage(tmp_path):
    path = tmp_path / "rec"
    record(path, "watch:total")
    content = bytearray(path.read_bytes())
    ends = [end for end, _ in entries(content)]

    # The table of sites: a count of 1, file 0, probe 0, and three bytes of flags that have 32768.
    [site] = re.finditer(rb"\x01\0\0[\x80-\xff]{2}\x02", content[:ends[1]])
    content[site.start() + 1] = 1

    checksum = 0
    for start, end in zip([12, *ends], ends):
        checksum = zlib.crc32(content[start:end - 4], checksum)
        content[end - 4:end] = struct.pack("<I", checksum)
    path.write_bytes(content)
    assert "a site is out of bounds" in report(path, status=1).err


def test_other_files_get_clear_errors(tmp_path):
    symtap("plan", program(), "work", "-o", tmp_path / "plan")
    huge = struct.pack("<IB", 1 << 31, 1)
    huge += bytes([zlib.crc32(huge) & 0xff])
    for content, words in ((b"", "is empty"), (b"hello, all of you", "is not a recording"),
                           ((tmp_path / "plan").read_bytes(), "is a plan"),
                           (b"symtap\0R\2\0\0\0", "use a newer symtap"),
                           (recording().read_bytes()[:30], "before its first event"),
                           (recording().read_bytes() * 2, "follows its end"),
                           (b"symtap\0R\1\0\0\0" + huge, "larger")):
        (tmp_path / "file").write_bytes(content)
        assert words in report(tmp_path / "file", status=1).err


def test_mistakes_destroy_nothing(tmp_path):
    path = shutil.copy(recording(), tmp_path / "rec")
    assert record(path, "wrok", status=None).status
    assert "symtap report" in record(path, "--count", "work", status=2).err
    assert "a file each" in record(path, "-o", path, "work", status=2).err
    assert "would replace" in report(path, "-o", path, status=2).err
    assert "0 is 'work n, name'" in report(path, "--probe", "wrok", status=2).err
    assert "takes a time" in report(path, "--from", "noon", status=2).err
    assert path.read_bytes() == recording().read_bytes()


def test_warnings_and_skipped_hits_are_kept(tmp_path):
    live = record(tmp_path / "rec", "--rate", 1, "work", "leaf if n == 99", "work%span ratio",
                  "--no-floats")
    result = report(tmp_path / "rec", "--count")
    assert result.summary["hits"] + result.summary["skipped"] == 2 * len(NUMBERS)
    assert "--rate has skipped" in result.err and live.warnings
    assert all(line.split("warning: ")[1] in result.err for line in live.warnings)


def test_recordings_of_version_1_stay_readable():
    folder = FIXTURES / FIXTURE
    result = report(folder / "hits.rec", "--rich")
    assert result.values(0) == [(n, "odd" if n % 2 else "even", n / 4, "LOW" if n < 2 else "HIGH")
                                for n in NUMBERS]
    assert result.values(1) == [(n, 2 * n) for n in NUMBERS]
    assert result.values(2)[-1] == (5, 9)
    assert result.values(3) == [([{"key": 2, "value": 4}, {"key": 3, "value": 9}],)]
    assert [frame["function"] for frame in result.hits[0]["stack"]][:2] == ["work", "main"]
    assert [span["function"] for span in result.of_type("open")] == ["finish"]

    assert [call["count"] for call in report(folder / "calls.rec").of_type("call")] == [6, 9]
    assert {line["line"]: line["count"] for line in report(folder / "lines.rec").of_type("line")}[
        line_of(FIXTURE, "odd")] == 3


def test_a_build_that_replaces_the_probed_file(tmp_path):
    path = shutil.copy(program(), tmp_path / "prog")
    with subprocess.Popen([SYMTAP, "trace", "-v", "--record", tmp_path / "rec", "-x", path,
                           "work n"], stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert any("attached to" in line for line in tracer.stderr)
            subprocess.run([path], check=True)
            os.replace(shutil.copy(program("-O0"), tmp_path / "new"), path)

            deadline = time.monotonic() + 60
            while len({hit["pid"] for hit in report(tmp_path / "rec").hits}) < 2:
                assert time.monotonic() < deadline
                subprocess.run([path], check=True)
        finally:
            tracer.terminate()
            tracer.communicate()

    assert [kind for _, kind in entries((tmp_path / "rec").read_bytes())].count(PLAN) == 2
    found = numbers_in(report(tmp_path / "rec"))
    assert found[:6] == NUMBERS and found[-1] == NUMBERS[-1] and len(found) > 6
