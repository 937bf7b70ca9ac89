"""Instruction boundaries equal objdump's, over whole libraries."""
import re

import pytest

from harness import sh, symtap

WAIT = "9b"


def objdump_lengths(path, *flags):
    """{address: length}. objdump joins `wait` to the x87 instruction after it; the CPU does not."""
    lengths = {}
    for start, text in re.findall(r"^ +(\w+):\t((?:\w\w )+)", sh("objdump", "-dzw", *flags, path),
                                  re.M):
        address, length = int(start, 16), len(text) // 3
        if text.startswith(WAIT) and length > 1:
            lengths[address] = 1
            address, length = address + 1, length - 1
        lengths[address] = length
    return lengths


def function_ranges(path):
    """Those of .eh_frame that lie in .text, which leaves out the PLT."""
    start, size = (int(number, 16) for number in re.search(
        r" \.text +PROGBITS +(\w+) \w+ (\w+)", sh("readelf", "-SW", path)).groups())
    frames = sh("readelf", "--debug-dump=no-follow-links,frames", path)
    # The range of a signal trampoline starts one byte before its code.
    signal = re.findall(r'^(\w+) .* CIE\n.*\n +Augmentation: +"\w*S', frames, re.M)
    ranges = [(int(low, 16) + (cie in signal), int(high, 16))
              for cie, low, high in re.findall(r"cie=(\w+) pc=(\w+)\.\.(\w+)", frames)]
    return [(low, high) for low, high in ranges if start <= low < start + size]


def lengths_in_functions(path, everywhere):
    found = {}
    for low, high in function_ranges(path):
        lengths = everywhere
        if low not in lengths:  # Data before the function has put objdump out of step.
            lengths = objdump_lengths(path, f"--start-address={low}", f"--stop-address={high}")
        while low < high:
            found[low] = lengths[low]
            low += lengths[low]
    return found


@pytest.mark.parametrize("name", ["libc.so.6", "libm.so.6", "libmvec.so.1", "libcrypto.so.3"])
def test_boundaries_equal_objdumps(name):
    path = f"/lib/x86_64-linux-gnu/{name}"
    everywhere = objdump_lengths(path)
    in_functions = lengths_in_functions(path, everywhere)
    listed, probeable = {}, {}
    for address, size, verdict in re.findall(
            r'"address":(\d+),.*?"size":(\d+),.*?"probeable":(\w+)',
            symtap("disasm", "--json", path, "*").out):
        listed[int(address)] = int(size)
        if verdict == "true":
            probeable[int(address)] = int(size)

    assert len(in_functions) > 20000
    missed = [hex(at) for at, length in in_functions.items() if listed.get(at) != length]
    assert not missed, f"{len(missed)} instructions are missing or have another length"
    known = everywhere | in_functions
    invented = [hex(at) for at, length in probeable.items() if known.get(at) != length]
    assert not invented, f"{len(invented)} probeable places are not objdump's instructions"
