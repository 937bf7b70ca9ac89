"""The programs of container_programs.py with the values of library_types.py."""
from dataclasses import replace
from functools import partial

import c_programs
import container_types
from container_programs import SLOWNESS, Function
from harness import LIBCXX_COMMANDS, UNPACKED
from library_types import PRELUDE, LibraryTypes
from model import Source, Toolchain

FLAGS = ["-std=c++2b", "-Wno-narrowing", "-g", "-w"]


def generate(rng, size, has_expected):
    source = Source("main.cc", c_programs.PRELUDE + container_types.PRELUDE + PRELUDE)
    types, count = LibraryTypes(rng, has_expected), max(size // SLOWNESS, 1)
    functions = (Function(rng, types, number, count) for number in range(count))
    return replace(c_programs.program_of(source, functions), options=["--rich"])


def toolchain(name, compiler, has_expected=True):
    return Toolchain(f"library types of {name}", partial(generate, has_expected=has_expected),
                     lambda flags, sources: [compiler, *FLAGS, *flags, *sources, "-o", "prog"],
                     {"unoptimized": "-O0", "optimized": "-O2"})


TOOLCHAINS = [
    toolchain("g++ 12", "g++"),
    toolchain("new g++", UNPACKED / "gcc/bin/g++"),
    toolchain("clang++ 14", "clang++", has_expected=False),
    toolchain("clang++ 19", "clang++-19"),
    toolchain("libc++ 14", LIBCXX_COMMANDS["libc++-14"], has_expected=False),
    toolchain("libc++ 19", LIBCXX_COMMANDS["libc++-19"]),
]
