"""Every compiler that `make truth` runs. toolchains.mk fetches those that Debian 12 lacks."""
import c_programs
import container_programs
import expression_programs
import go_programs
import library_programs
import rust_library_programs
import rust_programs

ALL = [*c_programs.TOOLCHAINS]
ALL += container_programs.TOOLCHAINS
ALL += library_programs.TOOLCHAINS
ALL += expression_programs.TOOLCHAINS
ALL += rust_programs.TOOLCHAINS
ALL += rust_library_programs.TOOLCHAINS
ALL += go_programs.TOOLCHAINS


def named(name):
    return next(toolchain for toolchain in ALL if toolchain.name == name)
