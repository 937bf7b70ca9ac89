"""APX instructions are decoded, and whatever is lost to one that isn't is reported."""
import re

import pytest

from harness import (FIXTURES, ROOT, build, line_of, listing, marks, sh, symbol_addresses, symtap)

APX = "clang-19 -O2 -g -mapxf -mapx-features=ccmp,nf,cf,zu -mapx-inline-asm-use-gpr32"


def labelled(assembly):
    """With a symbol before each instruction, which makes the assembler tell their lengths."""
    lines = assembly.splitlines()
    return "".join(f"start_{number}: {line}\nend_{number}:\n" if re.match(r"\t[a-z{]", line)
                   else f"{line}\n" for number, line in enumerate(lines))


@pytest.mark.parametrize("source", [FIXTURES / "apx/main.c", ROOT / "symdb/values/expression.c",
                                    ROOT / "symdb/dwarf/lines.c", ROOT / "symdb/index/write.c"],
                         ids=lambda path: path.name)
def test_apx_lengths_equal_the_assemblers(source, tmp_path):
    program = tmp_path / "part.so"
    includes = [f"-I{ROOT}", *sh("pkg-config", "--cflags", "capstone").split()]
    assembly = sh(*APX.split(), "-fPIC", "-D_GNU_SOURCE", *includes, "-S", "-o", "-", source)
    sh("clang-19", "-shared", "-nostdlib", "-xassembler", "-", "-o", program,
       input=labelled(assembly))
    symbols = symbol_addresses(program)
    lengths = {address: symbols[name.replace("start", "end")] - address
               for name, address in symbols.items() if re.fullmatch(r"start_\d+", name)}

    result = symtap("disasm", "--json", program, "*")
    listed = {item["address"]: item for item in result.objects}
    assert {at: listed[at]["size"] for at in lengths if at in listed} == lengths
    extended = [item for item in listed.values() if item["bytes"].startswith(("d5", "62"))]
    assert extended and not any(item["probeable"] for item in extended)
    assert "does not decode" not in result.err


def test_lines_among_apx_instructions_are_listed():
    result = symtap("lines", "--json", build("apx", APX), "combine")
    listed = {item["line"] for item in result.objects}
    assert listed >= {line_of("apx", mark) for mark in ("sum", "store", "test", "shift", "result")}
    assert "does not decode" not in result.err


@pytest.mark.parametrize("probe", ["{crowded} high", "usdt:high $arg1"])
def test_a_value_in_an_apx_register_is_unavailable(probe):
    program = build("apx", APX)
    assert re.search(r"Arguments: -?8@%r(1[6-9]|2\d|3[01])\b", sh("readelf", "-n", program))
    result = symtap("resolve", program, probe.format(**marks("apx")), status=None)
    assert "r16 to r31" in result.out + result.err


def test_a_tail_call_through_an_apx_register_is_not_missed_in_silence():
    result = symtap("resolve", build("apx", APX), "tail_call_through_r16%return", status=1)
    assert "are missed" in result.err and "r16 to r31" in result.err


@pytest.mark.parametrize("command, point", [
    ("lines", "newer"), ("vars", "{unknown}"), ("resolve", "newer:*"), ("resolve", "{unknown}"),
    ("lines", "{unknown}"), ("resolve", "newer%return"), ("resolve", "newer%span"),
    ("resolve", "cut_off%return"), ("resolve", "cut_off%span"), ("disasm", "newer")])
def test_a_loss_to_an_unknown_instruction_is_reported(command, point):
    program = build("undecodable", "gcc -O2 -g")
    errors = symtap(command, program, point.format(**marks("undecodable")), status=None).err
    assert re.search("does not decode|can't be decoded", errors)
    assert "never returns" not in errors and "has no code" not in errors


def test_lines_around_an_unknown_instruction_are_kept():
    program = build("undecodable", "gcc -O2 -g")
    listed = {item["line"] for item in listing("lines", program, "newer")}
    assert {line_of("undecodable", "before"), line_of("undecodable", "after")} <= listed
    assert line_of("undecodable", "unknown") not in listed
