"""The debug-elsewhere fixture, for tests that move its debug information around."""
import shutil

from harness import FIXTURES, line_of, sh, symtap, trace

SOURCE = FIXTURES / "debug-elsewhere/main.c"
LINE = line_of("debug-elsewhere", "weigh")
PROBE = f"main.c:{LINE} p->label, p->grams, round"
VALUES = [("box", 250, 1), ("crate", 1200, 2)]


def compile_in(folder, *flags, compiler="gcc"):
    """Builds folder/prog from a copy of the source, which a test may then remove."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(SOURCE, folder)
    sh(compiler, "-g", "-O0", "-w", *flags, "-c", "main.c", cwd=folder)
    sh(compiler, *flags, "-o", "prog", "main.o", cwd=folder)
    (folder / "main.o").unlink()
    return folder / "prog"


def split(program, debug_file):
    """Moves the program's DWARF to another file. Its symbols stay."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    sh("objcopy", "--only-keep-debug", program, debug_file)
    sh("objcopy", "--strip-debug", program)
    return debug_file


def assert_readable(program, *arguments, **options):
    assert trace(program, *arguments, PROBE, **options).values() == VALUES


def refusal(program, *arguments, **options):
    """What symtap says when it can't resolve the probe."""
    return symtap("resolve", *arguments, program, PROBE, status=1, **options).err
