"""The programs of c_programs.py with containers for values, on libstdc++ and on libc++."""
from dataclasses import replace

import c_programs
from container_types import PRELUDE, ContainerTypes
from harness import LIBCXX_COMMANDS, UNPACKED
from model import Source, Toolchain

# A container takes this much longer to compile than other types do.
SLOWNESS = 5
FLAGS = ["-std=c++20", "-Wno-narrowing", "-g", "-w"]


class Function(c_programs.Function):
    def variable(self, name, made, truth):
        """An optimizer may leave out the nodes of a container that nothing reads."""
        return c_programs.Variable(name, made, truth, made.scalars(name), is_used_whole=True)


def generate(rng, size):
    source, types = Source("main.cc", c_programs.PRELUDE + PRELUDE), ContainerTypes(rng)
    count = max(size // SLOWNESS, 1)
    functions = (Function(rng, types, number, count) for number in range(count))
    return replace(c_programs.program_of(source, functions), options=["--rich"])


def toolchain(name, compiler):
    return Toolchain(f"containers of {name}", generate,
                     lambda flags, sources: [compiler, *FLAGS, *flags, *sources, "-o", "prog"],
                     {"unoptimized": "-O0", "optimized": "-O2"})


TOOLCHAINS = [
    toolchain("g++ 12", "g++"),
    toolchain("new g++", UNPACKED / "gcc/bin/g++"),
    toolchain("clang++ 14", "clang++"),
    toolchain("clang++ 19", "clang++-19"),
    toolchain("libc++ 14", LIBCXX_COMMANDS["libc++-14"]),
    toolchain("libc++ 19", LIBCXX_COMMANDS["libc++-19"]),
]
