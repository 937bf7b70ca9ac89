"""The core cases on Linux 6.1, which has an older verifier and no uprobe_multi.

One boot under qemu makes all the runs, and each test judges one of them.
"""
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cases import CASES
from harness import ROOT, SYMTAP, Result, build, made_once, sh

KERNEL = Path(os.environ.get("SYMTAP_OLD_KERNEL", ROOT / "build/old-kernel/vmlinuz"))
PLAIN = "gcc -O2 -g"

# Each case gets one build, and neighbours get different ones.
CORE = {f"{case.fixture}-{number}": (case, case.builds[number * 5 % len(case.builds)])
        for number, case in enumerate(case for case in CASES if case.is_core)}

# Results leave as an archive on the second serial port, where the kernel prints nothing.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin SYMTAP_CACHE_DIR=/cache
mkdir -p /proc /sys /dev /results
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
run() {{
    name=/results/$1
    shift
    timeout -s KILL 120 "$@" >"$name.out" 2>"$name.err"
    echo $? >"$name.status"
}}
{runs}
tar -cz results | base64 >/dev/ttyS1
poweroff -f
"""


def commands():
    trace = [SYMTAP, "trace", "--json"]
    calls = str(build("calls", PLAIN))
    twice = ["/bin/busybox", "sh", "-c", f"{shlex.quote(calls)}; {shlex.quote(calls)}; true"]
    return {
        "release": ["uname", "-r"],
        "count": [*trace, "--count", "nothing n", "last n", "--", calls],
        "stack": [*trace, "--stack", "depth if n == 97", "--", calls],
        "follow": [*trace, "--follow", "-x", calls, "negative n", "--", *twice],
        **{name: trace + case.arguments(how) for name, (case, how) in CORE.items()},
    }


def files_needed():
    programs = {build("calls", PLAIN), *(build(case.fixture, how) for case, how in CORE.values())}
    files = {SYMTAP, "/bin/busybox", *programs}
    for program in (SYMTAP, *programs):
        libraries = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        files.update(re.findall(r"(/\S+) \(0x", libraries))
    return files


def make_initramfs(folder):
    root = folder / "root"
    for path in map(Path, files_needed()):
        copy = root / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    runs = "\n".join(shlex.join(["run", name, *words]) for name, words in commands().items())
    (root / "init").write_text(INIT.format(runs=runs))
    (root / "init").chmod(0o755)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    sh("cpio", "-o", "-H", "newc", "-O", folder / "initramfs", input=names, cwd=root)
    shutil.rmtree(root)
    return folder / "initramfs"


def boot(folder):
    assert KERNEL.exists(), f"{KERNEL} is missing: `make test` fetches it"
    sh("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-m", "1024", "-nic", "none",
       "-display", "none", "-no-reboot", "-kernel", KERNEL, "-initrd", make_initramfs(folder),
       "-serial", f"file:{folder}/console", "-serial", f"file:{folder}/archive",
       "-append", "console=ttyS0 quiet panic=-1", stdin=subprocess.DEVNULL)
    if (folder / "archive").stat().st_size:
        sh("sh", "-c", "base64 -di archive | tar -xzm", cwd=folder)


def result_of(name):
    folder = made_once("old-kernel", boot)
    assert (folder / "results").exists(), (folder / "console").read_text(errors="replace")
    status, out, err = ((folder / "results" / f"{name}.{part}").read_text()
                        for part in ("status", "out", "err"))
    assert int(status) == 0, err
    return Result(int(status), out, err)


def test_the_kernel_is_the_old_one():
    assert result_of("release").out.startswith("6.1.")


@pytest.mark.parametrize("name", CORE)
def test_core_case(name):
    CORE[name][0].check(result_of(name))


def test_count():
    counts = {(item["function"], item["values"]["n"]): item["count"]
              for item in result_of("count").of_type("count")}
    assert counts == {("nothing", 0): 800, ("last", 3): 1, ("last", 10): 1}


def test_stack():
    [hit] = result_of("stack").hits
    functions = [frame["function"] for frame in hit["stack"]]
    assert functions[:4] == ["depth", "depth", "depth", "main"]


def test_follow():
    result = result_of("follow")
    assert result.values() == [(6,), (6,)]
    assert len({hit["pid"] for hit in result.hits}) == 2
