"""Floats in vector registers, against what the programs print of their own calls."""
import math
import struct

import pytest

import guest
from harness import NEW_RUSTC, SYMTAP, Result, build, listing, marks, symtap, trace

PLAIN = "gcc -O2 -g"
C_BUILDS = [PLAIN, "clang -O2 -g", "g++ -O2 -g", "gcc -O0 -g"]
NOT_SAVED = "in a vector register, which the kernel did not save at this hit"


def traced(program, *arguments, output, **options):
    """The calls that the program printed, and the trace, which must not be mixed into those."""
    calls = symtap("trace", "--json", "-o", output, *arguments, "--", program, **options)
    return calls, Result(calls.status, output.read_text(), calls.err)


def fields(calls, function, *names):
    return [tuple(call[name] for name in names) for call in calls.of_type(function)]


@pytest.fixture(name="output")
def output_file(tmp_path):
    return tmp_path / "hits"


@pytest.mark.parametrize("fixture, how, prefix", [
    *(("floats", how, "") for how in C_BUILDS),
    ("floats-rust", "rustc -O -g", "main::"), ("floats-rust", f"{NEW_RUSTC} -O -g", "main::"),
    ("floats-go", "go -trimpath", "main."), ("floats-go", "go1.26 -trimpath", "main.")])
def test_parameters_and_results(fixture, how, prefix, output):
    calls, seen = traced(build(fixture, how), f"{prefix}scale x, n, factor",
                         f"{prefix}scale%return $return, @entry(x)",
                         f"{prefix}swap%span p, $return", output=output)
    assert len(calls.of_type("scale")) == 4
    assert seen.values(0) == fields(calls, "scale", "x", "n", "factor")
    assert seen.values(1) == fields(calls, "scale", "result", "x")
    assert seen.values(2) == fields(calls, "swap", "p", "result")


@pytest.mark.parametrize("how", C_BUILDS)
def test_members_locals_and_dropped_results(how, output):
    lines = marks("floats")
    calls, seen = traced(build("floats", how), "swap m", "halve%return",
                         f"{lines['before']} square", f"{lines['after']} square, x",
                         "unused%return", output=output)
    assert seen.values(0) == fields(calls, "swap", "m")
    assert seen.values(1) == fields(calls, "halve", "result")
    assert seen.values(2) == fields(calls, "across", "result")

    for shown, truth in zip(seen.values(3), fields(calls, "across", "result", "x"), strict=True):
        assert shown in (truth, (truth[0], None))
    assert seen.values(4) in ([(None,)] * 4, [(n / 2,) for n in range(4)])


@pytest.mark.parametrize("how", [PLAIN, "clang -O2 -g", "gcc -O0 -g"])
def test_a_float_that_is_passed_as_a_double(how, output):
    calls, seen = traced(build("floats", how), "old_style a, i", output=output)
    for shown, truth in zip(seen.values(), fields(calls, "old_style", "a", "i"), strict=True):
        assert shown[0] in (truth[0], None) and shown[1] in (truth[1], None)
        assert shown == truth or "-O0" not in how


@pytest.mark.parametrize("how", C_BUILDS)
def test_unions_and_another_convention(how, output):
    calls, seen = traced(build("floats", how), "unions w.real, p", "moved w.real", "windows%return",
                         "opened%return $return.first", output=output)
    assert seen.values(0) == fields(calls, "unions", "w", "p")
    for probe in (1, 3):
        assert seen.values(probe) in (fields(calls, "unions", "w"), [(None,)] * 4)
    assert seen.values(2) in (fields(calls, "unions", "p"), [(None,)] * 4)


def test_a_blank_go_parameter_takes_a_register(output):
    calls, seen = traced(build("floats-go", "go -trimpath"), "main.blank x", output=output)
    assert seen.values() in (fields(calls, "blank", "x"), [(None,)] * 4)


def test_a_site_does_not_move_across_a_write(output):
    """No probe can stand on AVX instructions, and `halve` starts with one that overwrites x."""
    calls, seen = traced(build("floats", "gcc -O2 -g -mavx"), "halve x", "halve%return",
                         output=output)
    assert seen.values(0) == [(None,)] * 4
    assert "overwritten where a probe can stand" in seen.hits[0]["unavailable"]["x"]
    assert seen.values(1) == fields(calls, "halve", "result")


def test_conditions_and_casts(output):
    calls, seen = traced(build("floats", PLAIN), "scale n if x > 100.3", "scale n if x < factor",
                         "scale n if factor > n && x < n",
                         "scale%return n=@entry(n) if $return < 0",
                         "scale (int)x, (float)x/x, (double)factor, (double)n, (unsigned)x",
                         output=output)
    scales = calls.of_type("scale")
    for probe, holds in enumerate([lambda call: call["x"] > 100.3,
                                   lambda call: call["x"] < call["factor"],
                                   lambda call: call["x"] < call["n"],
                                   lambda call: call["result"] < 0]):
        assert seen.values(probe) == [(call["n"],) for call in scales if holds(call)] != []

    assert seen.values(4) == [
        (int(x), hex(*struct.unpack("I", struct.pack("f", x))), factor, n,
         int(x) if x >= 0 else None)
        for x, factor, n in fields(calls, "scale", "x", "factor", "n")]


def test_histogram(output):
    calls, seen = traced(build("floats", PLAIN), "--hist", "scale x", "halve%return", output=output)
    histograms = {row["of"]: row for row in seen.of_type("histogram")}

    for of, function, name in (("x", "scale", "x"), ("$return", "halve", "result")):
        numbers = [call[name] for call in calls.of_type(function)]
        assert math.isclose(histograms[of]["sum"], sum(numbers), abs_tol=1e-5)
        assert histograms[of]["count"] == len(numbers)
        for bucket in histograms[of]["buckets"]:
            assert bucket["count"] == sum(bucket["low"] <= x < bucket["high"] for x in numbers)


def switchers(*arguments):
    """How many of symtap's threads force context switches, as its command sees them."""
    program = build("floats", PLAIN)
    script = f"{program} >/dev/null; cat /proc/$PPID/task/*/comm"
    result = symtap("trace", "-o", "/dev/null", "--follow", "-x", program, *arguments,
                    "--", "sh", "-c", script)
    return result.out.count("symtap-switch")


def test_only_probes_that_read_floats_start_threads():
    assert switchers("scale x") > 0
    assert switchers("scale n") == 0
    assert switchers("--no-floats", "scale x") == 0


def test_an_integer_condition_comes_before_the_switch():
    program = symtap("resolve", "-v", build("floats", PLAIN), "scale x if n == 2").out
    assert program.index(" require ") < program.index(" vector ")


def test_no_floats(output):
    _, seen = traced(build("floats", PLAIN), "--no-floats", "scale x, n", output=output)
    assert seen.values() == [(None, n) for n in range(4)]
    assert seen.hits[0]["unavailable"] == {"x": "in a vector register"}


def test_without_real_time_priority(output):
    calls, seen = traced(build("floats", PLAIN), "scale x", output=output,
                         prefix=["prlimit", "--rtprio=0", "setpriv", "--bounding-set=-sys_nice"])
    assert "without the right to real-time priority" in seen.err
    for shown, truth in zip(seen.values(), fields(calls, "scale", "x"), strict=True):
        assert shown in (truth, (None,))


def test_a_hit_that_is_not_switched_out_has_no_value():
    """The target outranks the thread that would take its place."""
    program = build("floats", PLAIN)
    seen = trace("chrt", "-x", program, "scale x, n",
                 args=["--fifo", "2", "sh", "-c", f"exec {program} >/dev/null"])
    assert seen.values() == [(None, n) for n in range(4)]
    assert seen.hits[0]["unavailable"] == {"x": NOT_SAVED}


@pytest.mark.parametrize("arguments, version", [
    (["scale x"], 2), (["scale n if x > 1"], 2), (["--rich", "scale"], 2), (["scale"], 1),
    (["scale $vars"], 1), (["scale%span"], 1), (["--no-floats", "scale x"], 1)])
def test_a_plan_has_version_2_only_on_request(arguments, version, tmp_path):
    symtap("plan", build("floats", PLAIN), *arguments, "-o", tmp_path / "plan")
    assert (tmp_path / "plan").read_bytes()[8] == version


def test_a_saved_plan(tmp_path, output):
    program = build("floats", PLAIN)
    symtap("plan", program, "scale x", "-o", tmp_path / "plan")

    calls, seen = traced(program, "--plan", tmp_path / "plan", output=output)
    assert seen.values() == fields(calls, "scale", "x")
    _, seen = traced(program, "--plan", tmp_path / "plan", "--no-floats", output=output)
    assert seen.values() == [(None,)] * 4


def test_listings_and_export():
    program = build("floats", PLAIN)
    [site] = listing("vars", program, "scale")
    assert [variable["location"] for variable in site["variables"]] == ["xmm0", "rdi", "xmm1"]

    refusal = symtap("export", "bpftrace", program, "scale (long)x", status=None)
    assert "vector register" in refusal.err


def test_on_the_oldest_kernel():
    """There the saved registers are inside the task_struct. An emulator may miss some switches."""
    program = build("floats", PLAIN)

    def session():
        words = [SYMTAP, "trace", "--json", "-o", "hits", "scale x, (double)factor"]
        return guest.script_of({"floats": [*words, "--", program, 50]}), [program]

    results = guest.results_of("floats", "6.1", session)
    calls = guest.result_of(results, "floats")
    seen = Result(0, (results / "hits").read_text(), "").values()
    truths = fields(calls, "scale", "x", "factor")
    assert all(shown in (truth, (None, None)) for shown, truth in zip(seen, truths, strict=True))
    assert seen.count((None, None)) < len(seen) == 50
