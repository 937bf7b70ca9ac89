"""Runs the examples of the README, the manual, the man page and --help, as they are printed."""
import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import FIXTURES, PYTHON, ROOT, SYMTAP, build, sh
from service import started

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What a page means by ./prog.
PROGRAMS = {"recipes.md": ("go-values", "go -trimpath"),
            "arm64.md": ("arm64", "aarch64-linux-gnu-gcc -O2 -g "
                                  "-idirafter /usr/include/x86_64-linux-gnu")}
COMMAND = re.compile(r"(?m)^\$ (?:sudo |build/)*((?:\w+=\w+ )?symtap [a-z].*)\n((?:(?!\$ ).*\n)*)")


def blocks():
    for page in PAGES:
        for number, block in enumerate(re.findall(r"```\w*\n(.*?)```", page.read_text(), re.S)):
            yield f"{page.name}-{number}", block
    man = (ROOT / "docs/symtap.1").read_text().split(".SH EXAMPLES")[1]
    yield "symtap.1", man.replace(r"\(aq", "'").replace(r"\-", "-")
    overview = sh(SYMTAP, "--help")
    for command in re.findall(r"^  (\w+)", overview.split("commands:")[1].split("\n\n")[0], re.M):
        yield f"{command} --help", sh(SYMTAP, command, "--help").partition("example")[2]


def examples(block):
    """Each command, with the output that a block with prompts shows for it."""
    block = block.replace("\\\n", "")
    if not block.startswith("$ "):
        block = re.sub(r"(?m)^ *", "$ ", block)
    # The fleet's hosts and server are not here; test_debuginfod.py plans from a build-id.
    return [(command, shown) for command, shown in COMMAND.findall(block) if "$id" not in command]


BLOCKS = {name: found for name, block in blocks() if (found := examples(block))}


def set_stage(folder, page):
    """Programs that are probed are copies, which no other test has a probe on."""
    for name in ("bin", "build"):
        (folder / name).mkdir()
    (folder / "bin/symtap").symlink_to(Path(SYMTAP).resolve())
    for name in ("server", "build/server"):
        shutil.copy(build("server", "gcc -g -Og"), folder / name)
    if page in PROGRAMS:
        shutil.copy(build(*PROGRAMS[page]), folder / "prog")
    if page == "recipes.md":
        shutil.copy(FIXTURES / "service/job.py", folder)
        for program in (PYTHON, "/bin/bash"):
            shutil.copy(program, folder / "bin")


@contextlib.contextmanager
def subject(folder, command):
    """The process that an example's pid stands for, once it has loaded its libraries."""
    words = (["bin/bash", "-c", "read -r"] if "shell_execve" in command else ["server", "forever"])
    with started([folder / words[0], *words[1:]], stdin=subprocess.PIPE) as process:
        maps = Path(f"/proc/{process.pid}/maps")
        while not re.search(r"r-xp.*libc\.so", maps.read_text()):
            os.sched_yield()
        yield process.pid


def test_the_manual_has_examples():
    assert {"README.md-0", "recipes.md-5", "symtap.1", "trace --help"} <= set(BLOCKS)


@pytest.mark.parametrize("name", BLOCKS)
def test_example(tmp_path, name):
    set_stage(tmp_path, name.split("-")[0])
    env = {**os.environ, "PATH": f"{tmp_path}/bin:/usr/bin:/bin",
           "SYMTAP_CACHE_DIR": str(tmp_path / "cache")}
    for command, shown in BLOCKS[name]:
        is_endless = " -p " in command and " -n " not in command
        if is_endless:
            command = re.sub(r" -d \d+", "", command).replace(" -p ", " -d 0.2 -p ")
        with subject(tmp_path, command) as pid:
            command = re.sub(r"(-p |pid:)\d+", rf"\g<1>{pid}", command)
            printed = sh("sh", "-c", command.replace("/srv", str(tmp_path)), cwd=tmp_path, env=env)
        for value in [] if is_endless else re.findall(r'[\w>-]+=(?:\d+|".*?")', shown):
            assert value.replace("/srv", str(tmp_path)) in printed
