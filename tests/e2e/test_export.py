"""Exported probes, run in the real tools."""
import os
import re
import shutil

import pytest

from harness import build, marks, sh, symtap, trace

BUILDS = ["gcc -O0 -g -fno-pie -no-pie", "gcc -O2 -g -fpie -pie"]
LINE = marks("export")["add"]
PROBES = [f"{LINE} n, tag, req->id, req->path, req->mode, total, banner",
          "handle%return $return"]
EXPECTED = [(-5, "one", 7, "/a", 21, 0, "hello"), (-105,),
            (6, "two", -8, "/b", 9, -5, "hello"), (-99,)]

# Events are global, so each run has its own group, and removes it whatever happens.
PRELUDE = """
set -e
T=/sys/kernel/tracing
mountpoint -q $T || mount -t tracefs none $T
clean() {
    [ ! -d $T/instances/$GROUP ] || rmdir $T/instances/$GROUP
    for event in $(grep -o "^p:$GROUP/[^ ]*" $T/uprobe_events); do
        echo "-${event#p}" >> $T/uprobe_events
    done
}
trap clean EXIT
"""
SCRIPTS = {
    "tracefs": """
cat probes >> $T/uprobe_events
mkdir $T/instances/$GROUP
echo 1 > $T/instances/$GROUP/events/$GROUP/enable
./prog > /dev/null
cat $T/instances/$GROUP/trace
""",
    "perf": """
sh -e probes
perf record -q -N -B --no-bpf-event -e "$GROUP:*" -o data ./prog > /dev/null
perf script -i data
""",
    "bpftrace": "bpftrace probes -c ./prog",
}


def run_exported(tool, how, probes, folder):
    program = shutil.copy(build("export", how), folder / "prog")
    group = f"symtap_test_{os.getpid()}"
    text = symtap("export", tool, program, *probes).out
    (folder / "probes").write_text(re.sub(r"(?<=^p:)symtap|(?<=-a ')symtap", group, text,
                                          flags=re.M))
    out = sh("unshare", "-m", "sh", "-c", PRELUDE + SCRIPTS[tool], cwd=folder,
             env={**os.environ, "GROUP": group, "HOME": str(folder)})
    return [tuple(text or int(number) for text, number in re.findall(r'=(?:"(.*?)"|(\S+))', line))
            for line in out.splitlines() if re.search(r"handle_\d+:", line)]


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
