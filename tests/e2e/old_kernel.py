"""Runs a shell script on Linux 6.1 under qemu."""
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, SYMTAP, made_once, sh

KERNEL = Path(os.environ.get("SYMTAP_OLD_KERNEL", ROOT / "build/old-kernel/vmlinuz"))

# Results leave as an archive on the second serial port, where the kernel prints nothing.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin SYMTAP_CACHE_DIR=/cache
mkdir -p /proc /sys /dev /results
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
cd /results
{script}
tar -cz -C / results | base64 >/dev/ttyS1
poweroff -f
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


def boot(folder, script, programs):
    """With full preemption, so that one hit can be interrupted by another anywhere."""
    assert KERNEL.exists(), f"{KERNEL} is missing: `make test` fetches it"
    sh("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "1024", "-nic", "none",
       "-display", "none", "-no-reboot", "-kernel", KERNEL,
       "-initrd", make_initramfs(folder, script, programs),
       "-serial", f"file:{folder}/console", "-serial", f"file:{folder}/archive",
       "-append", "console=ttyS0 quiet panic=-1 preempt=full", stdin=subprocess.DEVNULL)
    if (folder / "archive").stat().st_size:
        sh("sh", "-c", "base64 -di archive | tar -xzm", cwd=folder)


def results_of(name, session):
    """The folder that a script ran in, booting once. `session` gives it and the files it needs."""
    folder = made_once(name, lambda made: boot(made, *session()))
    assert (folder / "results").exists(), (folder / "console").read_text(errors="replace")
    return folder / "results"
