"""Builds generated and real programs in each mode, and tallies their hits against the truth."""
import os
import random
import re
import shutil
from dataclasses import dataclass

import statement_writers
import toolchains
from counts import Observed, observe, tally_of
from harness import WORK, sh
from random_statements import grow
from real_programs import SOURCES, coverage
from statement_trees import REACHED, TOTAL, Interpreter

MOST_TURNS, MOST_HITS = 32, 100_000

C_MODES = {"O0": "-O0", "O2": "-O2", "O3": "-O3", "Os": "-Os", "LTO": "-O2 -flto", "PGO": "-O2"}
RUST_MODES = {"O0": "-C overflow-checks=off", "O2": "-C opt-level=2", "O3": "-C opt-level=3",
              "Os": "-C opt-level=s", "LTO": "-O -C lto -C codegen-units=1"}
GO_MODES = {"O0": "-N -l", "O2": ""}


@dataclass(frozen=True)
class Compiler:
    """`name` is that of one of toolchains.ALL."""
    name: str
    writer: type
    modes: dict
    profdata: str = ""  # the tool that merges clang's profiles

    @property
    def toolchain(self):
        return toolchains.named(self.name)


COMPILERS = {compiler.name: compiler for compiler in [
    Compiler("gcc 12", statement_writers.C, C_MODES),
    Compiler("new gcc", statement_writers.C, C_MODES),
    Compiler("clang 14", statement_writers.C, C_MODES, "llvm-profdata-14"),
    Compiler("clang 19", statement_writers.C, C_MODES, "llvm-profdata-19"),
    Compiler("g++ 12", statement_writers.Cxx, C_MODES),
    Compiler("new g++", statement_writers.Cxx, C_MODES),
    Compiler("clang++ 14", statement_writers.Cxx, C_MODES, "llvm-profdata-14"),
    Compiler("clang++ 19", statement_writers.Cxx, C_MODES, "llvm-profdata-19"),
    Compiler("Rust 1.63", statement_writers.Rust, RUST_MODES),
    Compiler("new Rust", statement_writers.Rust, RUST_MODES),
    Compiler("Go 1.19", statement_writers.Go, GO_MODES),
    Compiler("Go 1.23", statement_writers.Go, GO_MODES),
    Compiler("Go 1.26", statement_writers.Go, GO_MODES),
]}
# Those that build the real programs, each with its compiler of C++.
CXX_OF = {"gcc 12": "g++ 12", "new gcc": "new g++", "clang 14": "clang++ 14",
          "clang 19": "clang++ 19"}


def empty_folder(*words):
    """A program stays in its folder afterwards, for a closer look."""
    folder = WORK / "counts" / " ".join(map(str, words)).replace(" ", "_")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def build_in_mode(compiler, mode, build, training, folder):
    """`build` takes flags. `training` is the command whose profile guides the compiler."""
    flags = compiler.modes[mode].split()
    if mode != "PGO":
        build(flags)
        return

    build([*flags, "-fprofile-generate"])
    sh("sh", "-c", '"$@" >/dev/null', "sh", *training, cwd=folder)
    if compiler.profdata:
        sh(compiler.profdata, "merge", "-o", "default.profdata", *folder.glob("*.profraw"),
           cwd=folder)
        flags.append("-fsplit-machine-functions")  # gcc splits without being asked
    build([*flags, "-fprofile-use"])


def interpret(driver):
    """Returns the number of turns, what the program prints, and the runs. The program takes a turn
    for each word of its command line."""
    turns = MOST_TURNS
    while True:
        interpreter = Interpreter()
        result = interpreter.call(driver, turns, turns)
        if interpreter.runs.total() <= MOST_HITS or turns == 1:
            return turns, result ^ interpreter.globals[TOTAL], interpreter.runs
        turns //= 2


@dataclass
class Counted:
    """A generated program that has been traced. The rest is by (path, line)."""
    seen: Observed
    line_runs: dict
    calls: dict
    nodes: dict
    name: str

    def tally(self):
        return tally_of(self.seen, self.line_runs, self.calls, self.name)


def declarations_by_name(seen, writer, path):
    """The line of a site will not do: for an inlined call, Go gives that of some statement."""
    return {shown: {(path, line)} for shown in seen.entry_marks
            for line, function in writer.entries.items()
            if re.search(rf"\b{function.name}\b", shown)}


def count_generated(name, mode, seed, size):
    compiler, folder = COMPILERS[name], empty_folder("generated", name, mode, seed)
    functions = grow(random.Random(seed), size)
    writer = compiler.writer(functions)
    sources = writer.sources()
    for file, text in sources.items():
        (folder / file).write_text(text)

    def build(flags):
        sh(*compiler.toolchain.command(flags, list(sources)), cwd=folder,
           env={**os.environ, **compiler.toolchain.environment})

    # A training of one turn leaves code for cold that the real run then reaches.
    build_in_mode(compiler, mode, build, ["./prog"], folder)
    turns, printed, runs = interpret(functions[-1])
    command = ["./prog"] + ["turn"] * (turns - 1)
    assert int(sh(*command, cwd=folder)) == printed, f"{folder}: the program and its tree differ"

    path = str(folder / writer.FILE)
    seen = observe(folder, path, [command], writer.ALL_FUNCTIONS)
    seen.declarations = declarations_by_name(seen, writer, path)
    return Counted(
        seen=seen,
        line_runs={(path, line): runs[key] for line, key in writer.counted.items()},
        calls={(path, line): runs[node, REACHED] for line, node in writer.entries.items()},
        nodes={(path, line): node for line, (node, _) in writer.counted.items()},
        name=folder.name)


def judge_generated(name, mode, seed, size):
    return count_generated(name, mode, seed, size).tally()


def truth_of(program):
    return coverage(program, empty_folder(program.name, "gcov"))


def judge_real(name, mode, program, truth):
    compiler = COMPILERS[CXX_OF[name] if program.driver else name]
    folder = empty_folder(program.name, name, mode)

    def build(flags):
        program.build(compiler.toolchain.compiler, flags, folder)

    build_in_mode(compiler, mode, build, program.commands()[0], folder)
    seen = observe(folder, f"{SOURCES}/*", program.commands())
    return tally_of(seen, truth.lines, truth.functions, folder.name)
