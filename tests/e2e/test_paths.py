"""Paths that a binary records: none hangs symtap, or leads it out of the binary's root."""
import contextlib
import os
import shutil

import pytest

from harness import listing, sh, symtap
from parcel import LINE, SOURCE, compile_in, refusal, split
from service import PIPES, started

ODD_FILES = {
    "fifo": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "folder": os.mkdir,
    "endless": lambda path: path.symlink_to("/proc/self/pagemap"),
    "loop": lambda path: path.symlink_to(path),
}


def add_section(program, name, content):
    program.with_name("section").write_bytes(content)
    sh("objcopy", "--remove-section", name, "--add-section",
       f"{name}={program.with_name('section')}", program)


def add_debuglink(program, name):
    """Its CRC is zero, which does not matter where there is a build-id."""
    link = os.fsencode(name) + b"\0"
    add_section(program, ".gnu_debuglink", link + bytes(-len(link) % 4 + 4))


def each_odd_file(path):
    for make in ODD_FILES.values():
        (os.rmdir if os.path.isdir(path) else os.unlink)(path)
        make(path)
        yield


def test_a_debuglink_to_what_is_no_file(tmp_path):
    program = compile_in(tmp_path)
    add_debuglink(program, split(program, tmp_path / "linked").name)
    for _ in each_odd_file(tmp_path / "linked"):
        assert any(f"{tmp_path}/linked: {why}" in refusal(program)
                   for why in ("not a regular file", "Is a directory", "Too many levels"))


@pytest.mark.parametrize("name", ["main.dwo", "prog.dwp"])
def test_split_dwarf_that_is_no_file(tmp_path, name):
    program = compile_in(tmp_path, "-gsplit-dwarf")
    (tmp_path / "main.dwo").rename(tmp_path / name)
    for _ in each_odd_file(tmp_path / name):
        assert "lacks 1 split DWARF file" in refusal(program)


def test_a_dwz_link_to_what_is_no_file(tmp_path):
    program = compile_in(tmp_path)
    (tmp_path / "common").touch()
    add_section(program, ".gnu_debugaltlink", b"common\0" + b"\x5a" * 20)
    for _ in each_odd_file(tmp_path / "common"):
        assert "common, which was not found" in symtap("funcs", program).err


def test_source_that_is_no_file(tmp_path):
    program = compile_in(tmp_path)
    for _ in each_odd_file(tmp_path / "main.c"):
        [line] = listing("lines", program, f"main.c:{LINE}")
        assert line["line"] == LINE and "source" not in line


def test_source_is_not_read_from_the_kernel(tmp_path):
    program = compile_in(tmp_path, f"-fdebug-prefix-map={tmp_path}=/proc/self")
    program.write_bytes(program.read_bytes().replace(b"main.c\0", b"status\0"))
    [line] = listing("lines", program, f"status:{LINE}")
    assert line["file"] == "/proc/self/status" and "source" not in line


def test_a_recorded_path_does_not_climb_out_of_a_source_dir(tmp_path):
    program = compile_in(tmp_path / "up", f"-fdebug-prefix-map={tmp_path}=..")
    (tmp_path / "given").mkdir()
    arguments = "lines", "--source-dir", tmp_path / "given", program, f"main.c:{LINE}"
    assert "source" not in listing(*arguments, cwd="/")[0]
    shutil.copy(SOURCE, tmp_path / "given")
    assert "source" in listing(*arguments, cwd="/")[0]


@pytest.mark.parametrize("identity", ["0x2e2e", "0x" + "2f" * 64, "0x" + "2f" * 300, "0x2f"])
def test_a_build_id_of_any_length(tmp_path, identity):
    program = compile_in(tmp_path / "bin", f"-Wl,--build-id={identity}")
    for is_cached in (False, True):
        [info] = listing("info", program, env={"SYMTAP_CACHE_DIR": str(tmp_path / "cache")})
        assert info["cached"] == is_cached
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "cache"]


def test_an_interpreter_that_is_no_loader_is_not_run_to_list_libraries(tmp_path):
    interpreter = tmp_path / "interpreter"
    interpreter.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    interpreter.chmod(0o755)
    program = compile_in(tmp_path, f"-Wl,--dynamic-linker={interpreter}")
    assert "is no known loader" in symtap("trace", "malloc", "--", program, status=1).err
    assert not (tmp_path / "ran").exists()


def test_an_interpreter_that_is_a_fifo(tmp_path):
    os.mkfifo(tmp_path / "ld.so")
    program = compile_in(tmp_path, f"-Wl,--dynamic-linker={tmp_path}/ld.so")
    assert "malloc" in symtap("trace", "malloc", "--", program, status=1).err


def test_a_library_that_is_a_fifo(tmp_path):
    library = tmp_path / "libneeded.so"
    sh("gcc", "-shared", "-o", library, "-xc", "/dev/null")
    program = compile_in(tmp_path, "-Wl,--no-as-needed", f"-Wl,{library}")
    library.unlink()
    os.mkfifo(library)
    assert "did not finish" in symtap("trace", "malloc", "--", program, status=1).err


# Needs no library, and so runs in an empty root. An argument is a root to move to.
WAITER = """
static long call(long number, long a, long b, long c)
{
    asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}
void await(char **stack)
{
    char byte = '\\n';
    if (stack[2])
        call(161, (long)stack[2], 0, 0); /* chroot */
    call(1, 1, (long)&byte, 1);
    call(0, 0, (long)&byte, 1);
    call(60, 0, 0, 0);
}
asm(".globl _start\\n_start: mov %rsp, %rdi\\ncall await");
"""


def waiter(folder, *flags):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "waiter.c").write_text(WAITER)
    sh("gcc", "-g", *flags, "-fno-stack-protector", "-c", "waiter.c", cwd=folder)
    sh("gcc", "-static", "-nostdlib", "-Wl,--build-id", "-o", "prog", "waiter.o", cwd=folder)
    return folder / "prog"


ENTRANCES = {
    "chroot": lambda root: ("unshare", f"--root={root}", "/prog"),
    "container": lambda root: (
        "unshare", "-m", "sh", "-c",
        f"mount --bind {root} {root} && cd {root} && mkdir old && /sbin/pivot_root . old"
        " && exec /prog"),
}


@contextlib.contextmanager
def running(*command):
    """The process as a target."""
    with started(command, **PIPES) as process:
        assert process.stdout.readline() == "\n"
        yield f"pid:{process.pid}"


def inside(root, path):
    """Where a process with that root has the absolute path."""
    moved = root / path.relative_to("/")
    moved.parent.mkdir(parents=True, exist_ok=True)
    return moved


def has_variables(target, *arguments):
    result = symtap("vars", "--no-cache", *arguments, target, "await", status=None)
    return "stack" in result.out and not result.err


@pytest.mark.parametrize("entrance", ENTRANCES)
@pytest.mark.parametrize("way", ["dots", "absolute link", "relative link"])
def test_a_debuglink_stays_in_its_root(tmp_path, entrance, way):
    root, outside = tmp_path / "root", tmp_path / "outside.debug"
    program, climb = waiter(root), "../" * 40 + str(outside)[1:]
    split(program, outside)
    add_debuglink(program, climb if way == "dots" else "linked")
    (root / "linked").symlink_to(outside if way == "absolute link" else climb)
    (tmp_path / "given").mkdir()
    with running(*ENTRANCES[entrance](root)) as target:
        assert not has_variables(target, "--debug-dir", tmp_path / "given")
        shutil.copy(outside, inside(root, outside))
        assert has_variables(target)


def test_a_dwo_and_source_stay_in_their_root(tmp_path):
    root, built = tmp_path / "root", tmp_path / "built"
    root.mkdir()
    shutil.copy(waiter(built, "-gsplit-dwarf"), root)
    with running(*ENTRANCES["container"](root)) as target:
        assert not has_variables(target)
        assert has_variables(target, "--debug-dir", built)
        assert not any("source" in line for line in listing("lines", target, "await"))
        built.rename(inside(root, built))
        assert has_variables(target)
        assert all("source" in line for line in listing("lines", target, "await"))


def test_a_dwz_link_stays_in_its_root(tmp_path):
    root, common = tmp_path / "root", tmp_path / "common.debug"
    program = waiter(root)
    sh("dwz", "-m", common, "-M", common, program, shutil.copy(program, tmp_path / "twin"))
    with running(*ENTRANCES["container"](root)) as target:
        assert listing("info", target)[0]["dwz"] is None
        common.rename(inside(root, common))
        assert has_variables(target)


def test_a_program_that_changes_its_root_later_is_still_the_hosts(tmp_path):
    program = waiter(tmp_path / "bin")
    split(program, tmp_path / "bin/prog.debug")
    (tmp_path / "empty").mkdir()
    with running(program, tmp_path / "empty") as target:
        assert has_variables(target)
