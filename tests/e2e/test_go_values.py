"""Go's parameters and results, where its DWARF misleads."""
import os
import sys

import pytest

from harness import FIXTURES, GO_COMMANDS, ROOT, SYMTAP, build, made_once, marks, sh, trace


@pytest.fixture(params=GO_COMMANDS)
def go(request):
    return request.param


def values(fixture, go, program, *probes):
    def make(folder):
        sh(FIXTURES / fixture / "build.sh", folder, env={**os.environ, "GO": str(GO_COMMANDS[go])})
    hits = trace(made_once(f"{fixture} {go}", make) / program, *probes).hits
    return [list(hit["values"].values()) for hit in hits]


def test_results_under_defer_are_shown_once(go):
    (found,), (missing,), (two,) = values("go-results", go, "prog", "main.get%return",
                                          "main.two%return")
    assert found == [3, {"tab": "0x0", "data": "0x0"}]
    assert missing[0] == 0 and int(missing[1]["tab"], 16) and len(missing) == 2
    assert two == [3, 300]


def test_a_parameter_that_escapes(go):
    assert values("go-parameters", go, "escape", "main.f") == [[7, 8]]


def test_parameters_on_the_stack(go):
    assert values("go-parameters", go, "stack", "main.f p.A, p.B, k", "main.s name") == [
        [10, 11, 12], ["abc"]]


def test_a_slot_with_an_old_value_is_not_read(go):
    assert values("go-parameters", go, "stale", "stale.go:9 a") in ([[30]], [[None]])


def test_arm64_has_its_stack_arguments_above_the_link_register(tmp_path):
    """Ten integers fit in x0 to x15, and the array does not go in registers."""
    (tmp_path / "main.go").write_text("""package main
//go:noinline
func f(_ int, row [2]int, b, c, d, e, g, h, i, j, k int) int { return row[1] + k }
func main() { println(f(0, [2]int{1, 2}, 3, 4, 5, 6, 7, 8, 9, 10, 11)) }
""")
    sh("go", "build", "-o", "prog", "main.go", cwd=tmp_path,
       env={**os.environ, "GOARCH": "arm64", "CGO_ENABLED": "0"})
    listed = sh(SYMTAP, "resolve", tmp_path / "prog", "main.f row, k")
    assert [line.split()[-1] for line in listed.splitlines()[1:]] == ["[sp+8]", "x9"]


def test_a_value_that_awaits_a_conditional_move_is_not_read(go):
    program = build("go-selects", f"{go} -trimpath")
    hits = trace(program, f"{marks('go-selects')['after']} width").hits
    assert [hit["values"]["width"] for hit in hits] in ([0], [None])


@pytest.mark.parametrize("mark, name, truths", [
    ("grown", "list", [[1], [1, 2]]),
    ("doubled", "i", [2]),
    ("followed", "previous", [1]),
    ("merged", "n", [9]),
    ("added", "n", [78]),
    ("remembered", "point", [-1, -1, 2]),
    ("flagged", "changed", [False]),
])
def test_what_only_looks_like_the_variable_is_not_read(go, mark, name, truths):
    program = build("go-misleading", f"{go} -trimpath")
    seen = trace(program, f"{marks('go-misleading')[mark]} {name}").values()
    assert len(seen) == len(truths)
    assert all(value in (None, truth) for (value,), truth in zip(seen, truths)), seen


@pytest.mark.parametrize("mark, names, truths", [
    ("skipped", "i, x, total, limit", [(1, 9, 2, 5)]),
    ("summed", "i, total", [(0, 0), (2, 2)]),
    ("counted", "left, sum", [(2, 0), (1, 2)]),
])
def test_the_variables_of_a_loop_are_read(go, mark, names, truths):
    program = build("go-loops", f"{go} -trimpath")
    assert trace(program, f"{marks('go-loops')[mark]} {names}").values() == truths


@pytest.mark.parametrize("build_name, seed", [
    pytest.param("Go 1.19 optimized", 7015, id="a blank parameter hides in padding"),
    pytest.param("Go 1.19 unoptimized", 8107, id="a blank float moves the spill slots"),
    pytest.param("Go 1.26 optimized", 7069, id="a parameter escapes without a pointer"),
])
def test_generated_programs_that_once_had_wrong_values(build_name, seed):
    sh(sys.executable, ROOT / "tests/truth/run.py", "--only", build_name,
       "--first-seed", seed, "--seeds", 1, "--jobs", 1)
