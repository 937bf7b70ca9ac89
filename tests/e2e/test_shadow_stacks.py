"""In a process with a shadow stack, no probe goes on a call unless the kernel is new.

Neither this machine nor qemu need have such a processor. So symtap is shown the /proc/PID/status of
a process that has one, and an old version, and the test looks where the breakpoints really are.
"""
import re
from pathlib import Path

import pytest

from harness import sh, symtap
from service import program, service, tracing

OLD_KERNEL = ["setarch", "--uname-2.6"]
PROBES = ["tick_many:*", "obey:*", "deep"]


def seen_with_a_shadow_stack(pid, folder):
    status = re.sub("x86_Thread_features:.*\n", "", Path(f"/proc/{pid}/status").read_text())
    (folder / "status").write_text(status + "x86_Thread_features:\tshstk \n")
    return ["unshare", "--mount", "sh", "-c",
            f'mount --bind {folder}/status /proc/{pid}/status && exec "$@"', "sh"]


def probed_instructions(running, before):
    """The mnemonics under the breakpoints, by objdump."""
    start = int(re.search(r"LOAD +\S+ (\S+) .* R E", sh("readelf", "-lW", program()))[1], 16)
    mnemonics = dict(re.findall(r"^ +(\w+):\t(\w+)",
                                sh("objdump", "-d", "--no-show-raw-insn", program()), re.M))
    changed = (at for at, pair in enumerate(zip(before, running.code())) if pair[0] != pair[1])
    return {mnemonics[f"{start + at:x}"] for at in changed}


@pytest.mark.parametrize("is_saved", [False, True], ids=["probes", "saved plan"])
def test_sites_leave_calls_and_fire_as_before(tmp_path, is_saved):
    probes = ["tick_many", "deep frames", *PROBES]
    if is_saved:
        symtap("plan", program(), *probes, "-o", tmp_path / "plan")
        probes = ["--plan", tmp_path / "plan"]
    with service() as running:
        untouched = running.code()
        with tracing("-p", running.pid, *probes, prefix=OLD_KERNEL) as tracer:
            assert "call" in probed_instructions(running, untouched)
            tracer.stop()

        prefix = seen_with_a_shadow_stack(running.pid, tmp_path) + OLD_KERNEL
        with tracing("--json", "-p", running.pid, *probes, prefix=prefix) as tracer:
            assert "call" not in probed_instructions(running, untouched)
            running.ask("deep 2")
            result = tracer.stop()
    assert len(result.values(0)) == 1 and result.values(1) == [(2,), (1,), (0,)]


def test_a_call_that_no_site_can_leave_is_refused(tmp_path):
    """The call follows another one, so no instruction before it has the same values."""
    (tmp_path / "twice.c").write_text("void f(void) {}\nvoid g(void) { f(); f(); }\n"
                                      "int main(void) { g(); }\n")
    sh("gcc", "twice.c", cwd=tmp_path)
    disassembly = sh("objdump", "--no-show-raw-insn", "--disassemble=g", tmp_path / "a.out")
    _, second = re.findall(r"^ +(\w+):\tcall", disassembly, re.M)
    result = symtap("trace", f"0x{second}", "--", tmp_path / "a.out", prefix=OLD_KERNEL,
                    env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=SHSTK"}, status=1)
    assert "shadow stack" in result.err
