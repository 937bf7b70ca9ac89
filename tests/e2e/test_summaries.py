"""Counts, histograms and Perfetto traces."""
import json
from collections import Counter

from harness import line_of, symtap, trace
from service import program, service, tracing


def run(commands, *arguments):
    return trace(program(), *arguments, input=commands, status=3)


def counts(result):
    return [(*row["values"].values(), row["count"]) for row in result.of_type("count")]


def test_count_by_string_in_threads():
    result = run("threads 5001\n", "--count", "tick parity")
    assert counts(result) == [("even", 4 * 2501), ("odd", 4 * 2500)]
    assert (result.summary["hits"], result.summary["lost"]) == (4 * 5001, 0)


def test_count_by_two_values_largest_first():
    result = run("tick 2\ntick 4\ntick 3\n", "--count", "tick n, parity if n > 0")
    assert counts(result) == [(1, "odd", 3), (2, "even", 2), (3, "odd", 1)]


def test_count_by_function():
    rows = run("threads 3\n", "--count", "tick_*").of_type("count")
    assert [(row["function"], row["count"]) for row in rows] == [
        ("tick_once", 12), ("tick_many", 4)]


def test_count_by_line():
    rows = run("tick 3\n", "--count", "tick:*").of_type("count")
    assert {row["line"]: row["count"] for row in rows}[line_of("service", "tick")] == 3


def test_count_as_text():
    out = symtap("trace", "--count", "tick parity", "--", program(), input="tick 3\n", status=3).out
    assert [row.split() for row in out.splitlines()[-2:]] == [
        ["2", "tick", 'parity="even"'], ["1", "tick", 'parity="odd"']]


def test_full_table():
    result = run("tick 50\ntick 50\n", "--count", "--max-keys", 4, "tick n")
    assert counts(result) == [(n, 2) for n in range(4)]
    assert result.summary["lost"] == 92
    assert "table is full" in result.err


def test_histogram():
    (row,) = run("threads 100\n", "--hist", "tick twice").of_type("histogram")
    numbers = [2 * n for n in range(100)] * 4
    assert (row["count"], row["sum"], row["mean"]) == (400, sum(numbers), 99)
    assert [(bucket["low"], bucket["high"], bucket["count"]) for bucket in row["buckets"]] == [
        (2**bits // 2, 2**bits - 1, sum(n.bit_length() == bits for n in numbers))
        for bits in range(9)]


def test_histogram_of_negative_and_huge_numbers():
    numbers = [-2**63, -5, -4, -1, 0, 2**63 - 1, 2**63 - 1]
    commands = "".join(f"hold {n}\n\n" for n in numbers)
    (row,) = run(commands, "--hist", "hold request").of_type("histogram")
    assert (row["count"], row["sum"]) == (len(numbers), sum(numbers))
    for bucket in row["buckets"]:
        assert bucket["count"] == sum(bucket["low"] <= n <= bucket["high"] for n in numbers)


def test_histogram_bars():
    out = symtap("trace", "--hist", "tick n", "--", program(), input="tick 8\n", status=3).out
    assert "count 8, mean 3.50" in out
    assert [row.count("#") for row in out.splitlines() if "|" in row] == [10, 10, 20, 40]


def test_only_slow_calls():
    result = run("nap 6\n", "usleep%span if $duration > 5000000",
                 "usleep%span if $duration < 5000000")
    assert (len(result.values(0)), len(result.values(1))) == (20, 0)


def test_perfetto_slices_nest_on_their_threads():
    with service() as running:
        with tracing("--format", "perfetto", "-p", running.pid, "tick_many%span",
                     "tick%span n, $return") as tracer:
            running.ask("threads 2")
            events = json.loads(tracer.stop().out)["traceEvents"]
    outer = {event["tid"]: event for event in events if event["name"] == "tick_many"}
    inner = [event for event in events if event["name"] == "tick"]
    assert Counter(event["tid"] for event in inner) == dict.fromkeys(outer, 2) and len(outer) == 4
    for event in inner:
        around = outer[event["tid"]]
        assert (event["ph"], event["pid"]) == ("X", running.pid)
        assert around["ts"] < event["ts"] < event["ts"] + event["dur"] < (
            around["ts"] + around["dur"])
        assert event["args"]["$return"] == 33 * event["args"]["n"]
