"""The limits of docs/limits.md: at one, symtap works; past it, it refuses before doing the work."""
import pytest

from harness import CAPPED, PYTHON, build, symtap, trace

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


@pytest.mark.parametrize("option", ["--plan", "-f"])
def test_input_without_end(program, option):
    assert "too large" in refusal("trace", option, "/dev/zero", "--", program, status=1)
