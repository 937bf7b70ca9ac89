"""Runs inside gdb: starts the program, then lets either gdb or symtap look at it.

Both kinds of run start here, so that the stack, the heap and every pointer are the same in them.
The job is the JSON file that $DIFFERENTIAL_JOB names.
"""
import json
import os
import re
import subprocess
import sys

import gdb

sys.path.insert(0, os.path.dirname(__file__))
from gdb_values import describe  # noqa: E402

SETTINGS = ["startup-with-shell off", "disable-randomization on", "breakpoint always-inserted on",
            "print frame-arguments none", "print frame-info short-location", "confirm off"]
ENVIRONMENT = ["PYTHONHASHSEED=0", "LC_ALL=C.UTF-8", "GOMAXPROCS=1", "GOGC=off",
               "GODEBUG=asyncpreemptoff=1"]


def run(command):
    return gdb.execute(command, to_string=True)


def auxiliary(name):
    return int(re.search(rf"{name} .* (0x\w+)", run("info auxv"))[1], 16)


def start():
    """Runs to the entry point, with a fixed seed for the stack canary, and returns it."""
    for setting in SETTINGS:
        run(f"set {setting}")
    run("unset environment")
    for pair in ENVIRONMENT:
        run(f"set environment {pair}")
    run("handle all nostop noprint pass")
    run("starti")
    gdb.selected_inferior().write_memory(auxiliary("AT_RANDOM"), bytes(range(1, 17)))
    entry = auxiliary("AT_ENTRY")
    if gdb.newest_frame().pc() != entry:
        run(f"tbreak *{entry:#x}")
        run("continue")
    return entry


def load_address(path):
    with open(f"/proc/{gdb.selected_inferior().pid}/maps") as maps:
        return next(int(line.split("-")[0], 16) for line in maps
                    if line.split()[-1] == os.path.realpath(path))


def attach(command):
    """Attaches symtap to the stopped program."""
    tracer = subprocess.Popen([*command, "-p", str(gdb.selected_inferior().pid)], text=True,
                              stderr=subprocess.PIPE)
    said = ""
    for line in tracer.stderr:
        said += line
        if re.match(r"symtap: attached", line):
            return tracer
    raise RuntimeError(f"symtap did not attach: {said[-2000:]}")


def blocks(pc):
    """Innermost first. gdb puts a local class's methods inside the function that declares it."""
    block = gdb.block_for_pc(pc)
    while block and not block.is_static and not block.is_global and block.start <= pc < block.end:
        yield block
        block = block.superblock


def is_entry(pc):
    functions = [block.function for block in blocks(pc) if block.function]
    return bool(functions) and int(functions[-1].value().address) == pc


def leave_prologue(pc):
    """Steps to the end of a function's first row, where unoptimized code has stored parameters."""
    last = gdb.find_pc_line(pc).last
    while pc <= gdb.newest_frame().pc() <= last:
        run("stepi")


def variable(symbol, frame):
    tree, pc = describe(lambda: symbol.value(frame)), frame.pc()
    # At a function's first instruction gdb prefers an empty range to the one that covers it.
    if is_entry(pc) and f"Range {pc:#x}-{pc:#x}:" in symbol_places(symbol.name):
        return ["early", tree]
    return tree


def symbol_places(name):
    try:
        return run(f"info address {name}")
    except gdb.error:
        return ""


def scopes(frame):
    """The variables of each function at this address, inlined ones last."""
    found, variables = [], {}
    # From an inlined frame, gdb 13 takes entry values from the wrong caller's registers.
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    for block in blocks(frame.pc()):
        own = {}
        for symbol in block:
            is_value = symbol.is_variable or symbol.is_argument or symbol.is_constant
            is_value &= not symbol.name.startswith("~r")  # Go's unnamed results
            if is_value and symbol.addr_class != gdb.SYMBOL_LOC_LABEL and not (
                    symbol.is_constant and symbol.type.code == gdb.TYPE_CODE_ENUM
                    and symbol.name in symbol.type.keys()):
                tree, name = variable(symbol, frame), symbol.name
                own[name] = ["twice", own[name], tree] if name in own else tree
        variables = {**own, **variables}
        if block.function:
            found.insert(0, variables)
            variables = {}
    return found


def proceed():
    run("continue")
    return gdb.selected_inferior().pid != 0


def main(job):
    start()
    bias = load_address(job["target"]) - job["base"]
    # The kernel maps a page into a process at its first uprobe, which moves later mappings. So
    # every run has one at the entry point, whoever looks at the values.
    tracers = [attach(command) for command in job["tracers"]]
    waiting = {bias + address: gdb.Breakpoint(f"*{bias + address:#x}", internal=True)
               for address in job["stops"] if not job.get("late") or is_entry(bias + address)}
    seen = {}
    while waiting and proceed():
        pc = gdb.newest_frame().pc()
        waiting.pop(pc).delete()
        if job.get("late"):
            leave_prologue(pc)
        seen[pc - bias] = scopes(gdb.newest_frame())
    if not waiting:
        run("detach")
    for tracer in tracers:
        said = tracer.communicate()[1]
        if tracer.returncode:
            raise RuntimeError(f"symtap failed: {said[-2000:]}")
    with open(job["answer"], "w") as file:
        json.dump(seen, file)


with open(os.environ["DIFFERENTIAL_JOB"]) as job_file:
    main(json.load(job_file))
done = True
