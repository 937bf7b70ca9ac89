"""Each error names its cause and a way forward, and has the promised status."""
import re
import signal

import pytest

from harness import (PYTHON, build, build_id, file_offset, marks, sh, symbol_addresses, symtap,
                     trace)
from ordinary_user import symtap_as_nobody

STARTS = {"bare": [0, 4, 14, 17], "after_evex": [0, 2, 8, 13, 18, 22]}


def fails(*arguments, saying, status=1):
    result = symtap(*arguments, status=status)
    assert result.out == ""
    assert result.err.startswith("symtap: ")
    for words in saying:
        assert words in result.err
    return result.err


@pytest.fixture(name="small")
def small_program(tmp_path):
    (tmp_path / "small.c").write_text("""struct point { int across, down; };
        int measure(struct point *where)
        {
            int total = where->across;
            /* no code */
            return total + where->down;
        }
        int main(void) { return measure(&(struct point){2, 3}) != 5; }
        """)
    sh("gcc", "-g", "-o", tmp_path / "small", tmp_path / "small.c")
    return tmp_path / "small"


@pytest.mark.parametrize("probe, saying", [
    ("small.c:5", ["small.c:5 has no code", "nearest lines: 4", " 6"]),
    ("small.c:99", ["small.c:99 has no code", "nearest line: 8"]),
    ("main@small.c:1", ["main starts at line 8", "write main@small.c:+1"]),
    ("other.c:4", ["no source file 'other.c'", "symtap files"]),
    ("mesure", ["no function 'mesure'", "did you mean 'measure'"]),
    ("zzz*", ["no function 'zzz*'", "symtap funcs"]),
    ("small.c:6 totl", ["no variable 'totl'", "did you mean 'total'"]),
    ("measure where->dwn", ["struct point has no member 'dwn'", "did you mean 'down'"]),
    ("measure+9999", ["past the end of measure", "symtap disasm"]),
    ("0x10", ["not an address in the code", "link time"]),
])
def test_a_wrong_probe_is_explained_before_the_command_starts(small, probe, saying):
    witness = small.with_name("ran")
    fails("trace", "-x", small, probe, "--", "touch", witness, saying=saying)
    assert not witness.exists()


def test_the_wrong_part_is_underlined(small):
    lines = fails("resolve", small, "measure where->dwn", saying=[]).splitlines()
    assert re.search(r"\^+", lines[2]).span() == re.search("dwn", lines[1]).span()


@pytest.mark.parametrize("content, saying", [
    (b"#!/bin/sh\nexec true\n", ["is a script (#!/bin/sh)", "-x PROGRAM"]),
    (b"plain text\n" * 20, ["not an ELF file", "executable or shared library"]),
    (b"", ["is empty", "executable or shared library"]),
])
def test_a_file_that_is_no_elf(tmp_path, content, saying):
    (tmp_path / "file").write_bytes(content)
    fails("funcs", tmp_path / "file", saying=[str(tmp_path / "file"), *saying])


def test_files_that_cannot_run(small):
    sh("gcc", "-c", "-o", small.with_suffix(".o"), small.with_suffix(".c"))
    fails("funcs", small.with_suffix(".o"), saying=["not linked", "executable"])
    small.write_bytes(small.read_bytes()[:3000])
    fails("funcs", small, saying=["cut short", "again"])
    fails("funcs", "no-such-target", saying=["'no-such-target'", "a command on PATH"])


def test_without_debug_information_symbols_can_still_be_probed(small):
    sh("strip", "--strip-debug", small)
    identity = build_id(small)
    for command, point in (("lines", "measure"), ("vars", "small.c:4"),
                           ("resolve", "measure where")):
        fails(command, small, point, saying=[
            "no debug information", f".build-id/{identity[:2]}/{identity[2:]}.debug",
            "DEBUGINFOD_URLS", "--debug-dir", "-g", "symbols can still be probed"])
    assert trace(small, "measure%return $eax").values() == [(5,)]


def test_missing_privileges():
    result = symtap_as_nobody("trace", "Py_BytesMain", "--", PYTHON, "-c", "print('ran')")
    assert (result.status, result.out) == (1, "")
    assert "CAP_BPF" in result.err and "sudo" in result.err


def test_symtap_alone_shows_its_commands_and_one_example():
    shown = symtap(status=2).out
    commands = symtap("--help").out.split("commands:")[1].split("\n\n")[0]
    assert "trace" in commands and commands in shown
    assert shown.count("sudo symtap trace") == 1 and "--color" not in shown


@pytest.mark.parametrize("arguments, saying", [
    (["bogus"], ["no command 'bogus'", "--help"]),
    (["funcs"], ["usage: symtap funcs TARGET"]),
    (["funcs", "libc", "--bogus"], ["--bogus"]),
    (["trace", "main"], ["-x TARGET", "-p PID", "-- COMMAND"]),
    (["trace", "-n", "x", "main", "--", "true"], ["-n takes a number"]),
    (["resolve", "libc", "malloc if"], ["is missing", "^"]),
    (["resolve", "libc", "malloc.c:30-20"], ["runs backwards"]),
])
def test_wrong_usage_has_status_2(arguments, saying):
    fails(*arguments, saying=saying, status=2)


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 128 + signal.SIGTERM)])
def test_the_status_is_the_commands_own(script, status):
    symtap("trace", "-x", "libc", "malloc", "--", "sh", "-c", script, status=status)


@pytest.mark.parametrize("function", STARTS)
def test_every_offset_inside_an_instruction_is_refused(function):
    program, starts = build("refused-instructions"), STARTS[function]
    for before, after in zip(starts, starts[1:]):
        for offset in range(before + 1, after):
            fails("resolve", program, f"{function}+{offset}", saying=[
                "inside an instruction", f"{function}+{before} ", f"{function}+{after} "])


def test_addresses_and_file_offsets_are_checked_too():
    program = build("refused-instructions")
    bare = symbol_addresses(program)["bare"]
    for point in (hex(bare + 6), f"offset:{file_offset(program, bare + 6):#x}"):
        fails("trace", point, "--", program,
              saying=["inside an instruction", hex(bare + 4), hex(bare + 14)])


@pytest.mark.parametrize("point, cause", [("bump+0", "lock prefix"), ("after_evex+2", "EVEX")])
def test_an_exact_place_that_the_kernel_would_mishandle_is_refused(point, cause):
    fails("trace", point, "--", build("refused-instructions"), saying=[cause, "symtap disasm"])


@pytest.mark.parametrize("name", ["prog-bfd", "prog-ibt", "prog-lld", "prog-mold"])
def test_dropped_code_has_no_sites(name):
    program = build("linkage", name)
    assert "unused" not in symbol_addresses(program)
    fails("resolve", program, "unused", saying=["dropped its code"])
    fails("resolve", program, marks("linkage")["dropped"], saying=["has no code"])


def test_doctor_goes_by_features_and_not_by_the_version():
    checks = symtap("doctor", "--json", prefix=["setarch", "--uname-2.6"]).objects
    kernel = next(check for check in checks if check["check"] == "kernel")
    assert kernel["ok"] and kernel["detail"].startswith("2.6.")
