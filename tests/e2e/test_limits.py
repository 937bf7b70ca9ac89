"""The limits of docs/limits.md: at one, symtap works; past it, it refuses before doing the work."""
import os

import pytest

from harness import CAPPED, PYTHON, build, sh, symtap, trace

FIRST_CALL = -5


@pytest.fixture(name="program")
def values_program():
    return build("values", "gcc -O2 -g")


def refusal(*arguments, status=2, **options):
    result = symtap(*arguments, "-j2", status=status, prefix=CAPPED, **options)
    assert result.out == ""
    return result.err


@pytest.mark.parametrize("make, most, words", [
    (lambda size: "scalars i" + " " * (size - 12) + "+ 0", 16384, "16384 bytes"),
    (lambda depth: "scalars " + "(" * depth + "i" + ")" * depth, 99, "100"),
    (lambda depth: "scalars i" + " + 0" * depth, 99, "100"),
    (lambda size: f'scalars i if text != "{"x" * size}"', 255, "255"),
], ids=["length", "brackets", "operators", "literal"])
def test_the_size_of_a_probe(program, make, most, words):
    assert trace(program, make(most)).values()[0] == (FIRST_CALL,)
    assert words in refusal("resolve", program, make(most + 1))
    assert refusal("resolve", program, "-f", "/dev/stdin", input=make(most * 1000))


@pytest.mark.parametrize("option, most", [("--max-string", 32768), ("--max-array", 32768),
                                          ("--max-depth", 32)])
def test_the_size_of_a_value(program, option, most):
    hit, = trace(program, option, most, "records node->id, *node").values()
    assert (hit[0], hit[1]["name"]) == (1, "first")
    assert str(most) in refusal("resolve", program, option, most + 1, "main")


def test_the_number_of_probes(program):
    assert "60000 probes" in refusal("resolve", program, "-f", "/dev/stdin", input="main\n" * 60001)


def test_the_number_of_sites():
    assert "1048576 sites" in refusal("plan", PYTHON, "--count", "-o", "-", *["*"] * 1000, status=1)


def test_the_number_of_operations(program):
    probe = "records " + ", ".join(f'v{i}=words[0] == "{"x" * 255}"' for i in range(50))
    assert "16777216 operations" in refusal("plan", program, "-o", "-", "-f", "/dev/stdin",
                                            input=f"{probe}\n" * 2000, status=1)


def test_the_depth_of_a_stack(tmp_path):
    (tmp_path / "deep.c").write_text("void end(void) {}\n"
                                     "void down(int n) { n ? down(n - 1) : end(); }\n"
                                     "int main(void) { down(600); }\n")
    sh("gcc", "-g", "deep.c", cwd=tmp_path)
    hit, = trace(tmp_path / "a.out", "--stack", "end").hits
    assert [frame["function"] for frame in hit["stack"]] == ["end"] + ["down"] * 511
    assert "too many frames" in hit["stack_truncated"]


@pytest.mark.parametrize("mebibytes, is_read", [(1, True), (257, False)])
def test_the_size_of_minidebuginfo(program, tmp_path, mebibytes, is_read):
    sh("objcopy", "--strip-debug", program, tmp_path / "mini")
    os.truncate(tmp_path / "mini", mebibytes << 20)
    sh("xz", "-0", tmp_path / "mini")
    sh("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program,
       tmp_path / "prog")
    result = symtap("funcs", "-j2", tmp_path / "prog", "scalars", prefix=CAPPED,
                    status=int(not is_read))
    assert ("damaged debug information" in result.err) != is_read


@pytest.mark.parametrize("option", ["--plan", "-f"])
def test_input_without_end(program, option):
    assert "too large" in refusal("trace", option, "/dev/zero", "--", program, status=1)


@pytest.mark.parametrize("probe", ["down%return @entry(n)", "down%span n"])
def test_the_number_of_open_calls(probe):
    depth = 65536
    result = trace(build("extremes", "gcc -O2 -g"), "--buffer", 64, probe, args=["deep", depth - 1])
    assert result.values() == [(n,) for n in range(depth)]


def test_keys_as_long_as_a_string_may_be():
    result = trace(build("extremes", "gcc -O2 -g"), "--count", "--max-string", 32768, "take text",
                   args=["long", 20000])
    counts = {row["values"]["text"]: row["count"] for row in result.of_type("count")}
    assert counts == {"x" * 20000: 3, "x" * 19999 + "y": 2}


def test_a_histogram_by_such_keys():
    result = trace(build("extremes", "gcc -O2 -g"), "--hist", "--max-string", 32768,
                   "take turn - 1, text", args=["long", 20000])
    rows = {row["values"]["text"][-1]: row for row in result.of_type("histogram")}
    assert (rows["x"]["sum"], rows["y"]["sum"]) == (-1 + 1 + 3, 0 + 2)
    assert [(bucket["low"], bucket["count"]) for bucket in rows["x"]["buckets"]] == [
        (-1, 1), (0, 0), (1, 1), (2, 1)]


@pytest.mark.parametrize("options, advice", [(["--max-string", 32768], "--max-string"),
                                             (["--stack"], "--max-stack")])
def test_losses_under_count_get_advice_that_fits(options, advice):
    result = symtap("trace", "--count", "--buffer", 1, *options, "take text", "--",
                    build("extremes", "gcc -O2 -g"), "flood", 20000)
    warning = next(line for line in result.err.splitlines() if "lost so far" in line)
    assert advice in warning and "--count" not in warning and "table" not in warning
