"""An export probes the place that was asked for, or is refused: see fixtures/same-name-export."""
import re
import shutil

import pytest

from harness import build, marks, sh, symtap
from tracers import run_in

FIXTURE = "same-name-export"
NAMES = ["names-pie", "names-no-pie"]
COLD = marks(FIXTURE)["cold"]
# The argument that each function is called with.
WORK = {"work@a.c": 111, "work@b.c": 222}
CALLS = {"aliased@twins.c": 1, "shadowed@twins.c": 2, "aliased@names.c": 11, "shadowed@names.c": 22,
         "getpid@names.c": 33, "indirect": 44, "shadow_of(int)": 66, "shadow_of(long)": 77}
VERSIONS = {"old_api": 88, "new_api": 99, "hidden": 100}


def copy(name, folder):
    (folder / "debug").mkdir()
    shutil.copy(build(FIXTURE, "libversions.so"), folder)
    return shutil.copy(build(FIXTURE, name), folder / "prog")


def stripped_library(folder, debuglink=False):
    """The library of folder/prog. Its debug file is in folder/debug, or linked and beside it."""
    copy(NAMES[0], folder)
    library = folder / "libversions.so"
    debug_file = folder / ("" if debuglink else "debug") / "libversions.so.debug"
    sh("objcopy", "--only-keep-debug", library, debug_file)
    sh("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * debuglink, library)
    return library


def export_each(tool, target, points):
    """What was exported and what was refused, each by point. Only otel takes no value."""
    exported, refused = {}, {}
    for point in points:
        result = symtap("export", tool, "--debug-dir", target.parent / "debug", target,
                        point if tool == "otel" else f"{point} n", status=None)
        if result.status:
            assert result.status == 1 and not result.out
            refused[point] = result.err
        else:
            exported[point] = result.out
    return exported, refused


def refused_by_bpftrace(target, calls):
    """Runs each export that is not refused, and checks that it gives its own function's value."""
    exported, refused = export_each("bpftrace", target, calls)
    for point, text in exported.items():
        assert run_in("bpftrace", text, target.parent) == [(calls[point],)]
    return refused


@pytest.mark.parametrize("tool", ["tracefs", "perf"])
@pytest.mark.parametrize("name, calls", [("prog", WORK), *((name, CALLS | {COLD: 55})
                                                           for name in NAMES)])
def test_an_offset_reaches_any_function(tool, name, calls, tmp_path):
    exported = symtap("export", tool, copy(name, tmp_path), *(f"{point} n" for point in calls)).out
    assert sorted(run_in(tool, exported, tmp_path)) == sorted((n,) for n in calls.values())


@pytest.mark.parametrize("tool", ["tracefs", "perf"])
def test_an_offset_needs_no_symbol(tool, tmp_path):
    exported = symtap("export", tool, "--debug-dir", tmp_path / "debug", stripped_library(tmp_path),
                      *(f"{point} n" for point in VERSIONS)).out
    assert sorted(run_in(tool, exported, tmp_path)) == [(88,), (99,), (100,)]


def test_bpftrace_reaches_only_the_first_function_of_a_name(tmp_path):
    [message] = refused_by_bpftrace(copy("prog", tmp_path), WORK).values()
    assert "another work" in message and "tracefs or perf" in message


@pytest.mark.parametrize("name, also_refused", [(NAMES[0], []), (NAMES[1], ["getpid"])])
def test_bpftrace_gets_an_alias_that_it_cannot_mistake(name, also_refused, tmp_path):
    refused = refused_by_bpftrace(copy(name, tmp_path), CALLS)
    assert [point.split("@")[0] for point in refused] == ["shadowed", *also_refused]


def test_bpftrace_tells_versions_apart_by_the_symbol_table(tmp_path):
    copy(NAMES[0], tmp_path)
    assert not refused_by_bpftrace(tmp_path / "libversions.so", VERSIONS)


def test_bpftrace_is_refused_what_stripping_hides(tmp_path):
    refused = refused_by_bpftrace(stripped_library(tmp_path), VERSIONS)
    assert "is stripped" in refused.pop("hidden")
    [message] = refused.values()
    assert "another api" in message


def test_bpftrace_uses_a_debug_file_and_does_not_stray_without_it(tmp_path):
    library = stripped_library(tmp_path, debuglink=True)
    assert not refused_by_bpftrace(library, VERSIONS)

    exported, _ = export_each("bpftrace", library, VERSIONS)
    (tmp_path / "libversions.so.debug").unlink()
    outcomes = []
    for point, text in exported.items():
        try:
            outcomes.append(run_in("bpftrace", text, tmp_path) == [(VERSIONS[point],)])
        except AssertionError as failure:
            assert re.search("Could not resolve|No probes to attach", str(failure))
    assert outcomes == [True]


def test_bpftrace_is_kept_from_a_stale_debug_file(tmp_path):
    """The stale file has the names of the two functions the other way round."""
    copy(NAMES[0], tmp_path)
    library, stale = tmp_path / "libversions.so", tmp_path / "stale.debug"
    sh("objcopy", "--only-keep-debug", library, stale)
    sh("objcopy", f"--add-gnu-debuglink={stale}", library)
    sh("objcopy", "--redefine-sym=old_api=hidden", "--redefine-sym=hidden=old_api", stale)
    assert not refused_by_bpftrace(library, VERSIONS)


def addresses_of(name, path):
    """By readelf: those of the plain functions with that name, in either table."""
    rows = (line.split() for line in sh("readelf", "-sW", path).splitlines())
    return {int(row[1], 16) for row in rows if row[3:4] == ["FUNC"] and row[7:8] == [name]}


def value_at(address, program):
    """By gdb: the first argument when the instruction at that link-time address first runs."""
    [main] = addresses_of("main", program)
    out = sh("gdb", "-batch", "-nx", "-ex", "starti", "-ex",
             f"break *((char *)main + {address - main})", "-ex", "continue", "-ex", "print $edi",
             program)
    return int(out.rsplit("$1 = ", 1)[1])


@pytest.mark.parametrize("name, calls", [("prog", WORK), (NAMES[1], CALLS | {COLD: 55})])
def test_wprof_gets_a_unique_symbol_and_an_offset(name, calls, tmp_path):
    program = copy(name, tmp_path)
    exported, refused = export_each("wprof", program, calls)
    assert not refused
    for point, text in exported.items():
        symbol, offset = re.match(r"u:([^+ ]+)\+?(\d*) \(arg:0:", text).groups()
        [address] = addresses_of(symbol, program)
        assert value_at(address + int(offset or 0), program) == calls[point]


def test_otel_gets_a_unique_symbol(tmp_path):
    program = copy(NAMES[0], tmp_path)
    exported, refused = export_each("otel", program, CALLS)
    assert list(refused) == ["getpid@names.c"]
    for point, text in exported.items():
        [address] = addresses_of(text.rstrip("'\n").split(":")[-1], program)
        assert value_at(address, program) == CALLS[point]


@pytest.mark.parametrize("tool, program, probe, reason", [
    ("otel", "prog", "work@a.c", "several functions"),
    ("wprof", "prog", "work@a.c%return", "several functions"),
    ("otel", NAMES[0], "spin%return", "a loop jumps back"),
    ("wprof", NAMES[0], "spin%return", "a loop jumps back"),
])
def test_what_no_symbol_reaches_is_refused(tool, program, probe, reason):
    assert reason in symtap("export", tool, build(FIXTURE, program), probe, status=1).err


def test_otel_is_refused_versions_and_local_functions_of_a_stripped_file(tmp_path):
    exported, refused = export_each("otel", stripped_library(tmp_path), VERSIONS)
    assert not exported
    assert "several functions" in refused["old_api"] and "has none" in refused["hidden"]
