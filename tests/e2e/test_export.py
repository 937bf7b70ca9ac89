"""Exported probes, run in the real tools."""
import shutil

import pytest

from harness import build, marks, sh, symtap, trace
from tracers import run_in

BUILDS = ["gcc -O0 -g -fno-pie -no-pie", "gcc -O2 -g -fpie -pie"]
LINE = marks("export")["add"]
PROBES = [f"{LINE} n, tag, req->id, req->path, req->mode, total, banner",
          "handle%return $return"]
EXPECTED = [(-5, "one", 7, "/a", 21, 0, "hello"), (-105,),
            (6, "two", -8, "/b", 9, -5, "hello"), (-99,)]


def run_exported(tool, how, probes, folder):
    program = shutil.copy(build("export", how), folder / "prog")
    return run_in(tool, symtap("export", tool, program, *probes).out, folder)


@pytest.mark.parametrize("how", BUILDS)
@pytest.mark.parametrize("tool", ["tracefs", "perf"])
def test_the_tool_prints_the_values(tool, how, tmp_path):
    assert run_exported(tool, how, PROBES, tmp_path) == EXPECTED
    own = trace(tmp_path / "prog", *PROBES)
    assert [tuple(hit["values"].values()) for hit in own.hits] == EXPECTED


# Debian's bpftrace attaches only at a function's first instruction. When gcc optimizes, the first
# line begins there.
@pytest.mark.parametrize("how", [BUILDS[1], "gcc -O2 -g -fno-pie -no-pie"])
def test_bpftrace_prints_the_values(how, tmp_path):
    assert run_exported("bpftrace", how, PROBES[:1], tmp_path) == EXPECTED[::2]
    assert trace(tmp_path / "prog", PROBES[0]).values() == EXPECTED[::2]


@pytest.mark.parametrize("tool", ["tracefs", "bpftrace"])
def test_a_short_keeps_its_sign(tool, tmp_path):
    assert run_exported(tool, BUILDS[1], ["handle req->delta"], tmp_path) == [(-3,), (4,)]


def test_bpftrace_takes_conditions_arithmetic_and_spaces(tmp_path):
    folder = tmp_path / "it's a folder"
    folder.mkdir()
    probes = [f"{LINE} n * 2 + req->id if n < 0 && req->mode == 21"]
    assert run_exported("bpftrace", BUILDS[1], probes, folder) == [(-3,)]


def test_wprof_and_otel():
    program = build("export", BUILDS[1]).resolve()
    assert symtap("export", "wprof", program, "handle n, tag", "handle%return").out == (
        f"u:handle (arg:1:s32/name(n), arg:2:str/name(tag), path:{program})\n"
        f"uret:handle (arg:ret:s32/name(return), path:{program})\n")
    assert symtap("export", "otel", program, "handle", "handle%return").out == (
        f"-probe-link 'uprobe:{program}:handle'\n-probe-link 'uretprobe:{program}:handle'\n")


@pytest.mark.parametrize("tool, probe, reason", [
    ("tracefs", "handle *req", "struct request"),
    ("tracefs", "handle n if n > 0", "no conditions"),
    ("perf", "handle req->delta", "as unsigned"),
    ("perf", "handle n * 2", "computed"),
    ("bpftrace", "handle%span", "a span"),
    ("bpftrace", "handle%return @entry(n)", "function's entry"),
    ("bpftrace", "forward%return", "tail call"),
    ("wprof", "handle req->id", "argument registers"),
    ("otel", "handle n", "no values"),
    ("otel", "main.c:18", "not a line"),
])
def test_refusals(tool, probe, reason):
    result = symtap("export", tool, build("export", BUILDS[1]), "handle", probe, status=1)
    assert reason in result.err and not result.out


def test_a_group_leaves_out_what_a_name_is_refused_for():
    result = symtap("export", "tracefs", build("export", BUILDS[0]), "main.c:30 $vars")
    assert "first is left out" in result.err
    assert " argc=" in result.out and "first" not in result.out


@pytest.mark.parametrize("tool, name", [("tracefs", "a b"), ("perf", "a#b"), ("bpftrace", 'a"b'),
                                        ("wprof", "a,b"), ("otel", "a\nb")])
def test_paths_without_quoting_are_refused(tool, name, tmp_path):
    program = shutil.copy(build("export", BUILDS[1]), tmp_path / name)
    assert "no quoting" in symtap("export", tool, program, "handle", status=1).err


def copies(count, value, name="v"):
    return [f"{name}{number}={value}" for number in range(count)]


def handle(values):
    return f"{LINE} {', '.join(values)}"


def refusal(tool, program, probe):
    result = symtap("export", tool, program, probe, status=1)
    assert not result.out
    return result.err


@pytest.mark.parametrize("tool, numbers, strings, reason", [
    ("tracefs", 128, 0, "128 values"), ("perf", 128, 0, "128 values"),
    ("bpftrace", 61, 0, "61 numbers"), ("bpftrace", 5, 6, "6 strings"),
    ("bpftrace", 45, 1, "6 strings")])
def test_the_most_values_work_and_one_more_is_refused(tool, numbers, strings, reason, tmp_path):
    values = copies(numbers, "req->id") + copies(strings, "req->path", "s")
    assert run_exported(tool, BUILDS[1], [handle(values)], tmp_path) == [
        (7,) * numbers + ("/a",) * strings, (-8,) * numbers + ("/b",) * strings]
    assert reason in refusal(tool, tmp_path / "prog", handle([*values, "n"]))


def test_wprof_takes_eight_values():
    program = build("export", BUILDS[1])
    assert symtap("export", "wprof", program, handle(copies(8, "n"))).out.count("arg:") == 8
    assert "8 values" in refusal("wprof", program, handle(copies(9, "n")))


@pytest.mark.parametrize("tool", ["tracefs", "perf"])
def test_the_longest_line_works_and_a_byte_more_is_refused(tool, tmp_path):
    program = shutil.copy(build("export", BUILDS[1]), tmp_path / "prog")
    values = copies(125, "n", "v" * 15)
    spare = 4094 - len(symtap("export", "tracefs", program, handle(values)).out.rstrip())
    for byte in range(spare):
        values[byte % len(values)] = "w" + values[byte % len(values)]
    assert run_exported(tool, BUILDS[1], [handle(values)], tmp_path) == [(-5,) * 125, (6,) * 125]

    values[-1] = "w" + values[-1]
    assert "4094 bytes" in refusal(tool, program, handle(values))


@pytest.mark.parametrize("tool", ["tracefs", "perf"])
def test_the_deepest_chain_works_and_one_more_is_refused(tool, tmp_path):
    source = """struct node { struct node *next; int n; } ring = {&ring, 7};
                __attribute__((noipa)) int visit(struct node *p) { return p->n - 7; }
                int main(void) { return visit(&ring); }"""
    sh("gcc", "-O2", "-g", "-xc", "-", "-o", tmp_path / "prog", input=source)
    exported = symtap("export", tool, tmp_path / "prog", f"visit p{'->next' * 7}->n").out
    assert run_in(tool, exported, tmp_path) == [(7,)]
    assert "more pointers" in refusal(tool, tmp_path / "prog", f"visit p{'->next' * 8}->n")


def test_tracefs_lines_survive_being_written_in_blocks(tmp_path):
    hits = run_exported("tracefs", BUILDS[1], [handle(copies(50, "n", "v" * 20))] * 6, tmp_path)
    assert (tmp_path / "probes").stat().st_size > 2 * 4096
    assert hits == [(-5,) * 50] * 6 + [(6,) * 50] * 6


def test_bpftrace_gets_a_warning_for_what_depends_on_its_setup():
    program = build("export", BUILDS[1])
    assert not symtap("export", "bpftrace", program, *["handle"] * 512).err
    assert "BPFTRACE_MAX_PROBES" in symtap("export", "bpftrace", program, *["handle"] * 513).err
    assert "bfd: yes" in symtap("export", "bpftrace", program, "handle%return").err
