"""Runs commands on another Linux, under qemu and with no network.

A kernel is named by its series: "6.1" and "6.18" are there for every test. A session is a function
that gives a busybox shell script and the files that it needs, which keep their paths in the guest.

    def session():
        program = build("calls", "gcc -O2 -g")
        return script_of({"plain": [program], "traced": [SYMTAP, "trace", ...]}), [program]

    result_of(results_of("calls", "6.18", session), "traced").hits
"""
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import SYMTAP, UNPACKED, Result, made_once, sh

# Results leave as an archive on the second serial port, where the kernel prints nothing.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin SYMTAP_CACHE_DIR=/cache
mkdir -p /proc /sys /dev /tmp /results
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
cd /results
{script}
tar -cz -C / results | base64 >/dev/ttyS1
poweroff -f
"""

RUN = """run() {
    name=$1
    shift
    timeout -s KILL "$patience" "$@" >"$name.out" 2>"$name.err"
    echo $? >"$name.status"
}
"""


def with_libraries(programs):
    files = set(programs)
    for program in programs:
        libraries = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        files.update(re.findall(r"(/\S+) \(0x", libraries))
    return files


def make_initramfs(folder, script, programs):
    root = folder / "root"
    for path in map(Path, with_libraries({SYMTAP, "/bin/busybox", *programs})):
        copy = root / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    (root / "init").write_text(INIT.format(script=script))
    (root / "init").chmod(0o755)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    sh("cpio", "-o", "-H", "newc", "-O", folder / "initramfs", input=names, cwd=root)
    shutil.rmtree(root)
    return folder / "initramfs"


def boot(folder, kernel, script, programs, patience):
    """With full preemption, so that one hit can be interrupted by another anywhere."""
    image = UNPACKED / "kernels" / kernel / "vmlinuz"
    assert image.exists(), f"{image} is missing: `make build/kernels/{kernel}/vmlinuz` fetches it"
    sh("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "1024", "-nic", "none",
       "-display", "none", "-no-reboot", "-kernel", image,
       "-initrd", make_initramfs(folder, script, programs),
       "-serial", f"file:{folder}/console", "-serial", f"file:{folder}/archive",
       "-append", "console=ttyS0 quiet panic=-1 preempt=full", stdin=subprocess.DEVNULL,
       timeout=patience)
    if (folder / "archive").stat().st_size:
        sh("sh", "-c", "base64 -di archive | tar -xzm", cwd=folder)


def results_of(name, kernel, session, patience=600):
    """The folder that the session's script ran in. Each name boots once on each kernel."""
    folder = made_once(f"{name}-on-{kernel}", lambda made: boot(made, kernel, *session(), patience))
    assert (folder / "results").exists(), (folder / "console").read_text(errors="replace")
    return folder / "results"


def script_of(commands, patience=120):
    """A script that runs each of {name: words} in turn, each for at most `patience` seconds."""
    runs = (shlex.join(["run", name, *map(str, words)]) for name, words in commands.items())
    return "\n".join([f"patience={patience}", RUN, *runs])


def result_of(results, name, status=0):
    """What a named command did. Checks its exit status, unless that is given as None."""
    exited, out, err = ((results / f"{name}.{part}").read_text()
                        for part in ("status", "out", "err"))
    assert status in (None, int(exited)), f"status {int(exited)}: {err}"
    return Result(int(exited), out, err)
