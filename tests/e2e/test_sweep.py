"""The checks of `make sweep`, on a small fixed sample. See docs/accuracy.md."""
import sys

import pytest

from harness import LIBC, ROOT, build, build_id, sh

sys.path.append(str(ROOT / "tests/sweep"))
from batches import sweep_variables  # noqa: E402
from exports import TABLE  # noqa: E402
from findings import Broken, Findings, run  # noqa: E402
from one_file import sweep_file  # noqa: E402

LIBRARIES = ["/lib64/ld-linux-x86-64.so.2", LIBC, "/lib/x86_64-linux-gnu/libstdc++.so.6",
             "/usr/aarch64-linux-gnu/lib/libm.so.6"]


@pytest.mark.parametrize("path", LIBRARIES)
def test_exported_functions_agree_with_readelf(path):
    findings = Findings()
    sweep_file(path, findings, reads_dwarf=False)
    assert findings.failures == []
    exported = [row for row in sh("nm", "-D", "--defined-only", path).splitlines()
                if row.split()[1] in "TWi"]
    assert findings.tables[TABLE]["listed at readelf's offset"] == len(exported)


def test_lines_and_variables_of_a_packaged_file():
    findings = Findings()
    sweep_file("/usr/lib/x86_64-linux-gnu/gconv/UTF-7.so", findings)
    assert findings.failures == []
    assert findings.tables["Rows listed"]["lines"] and findings.tables["Variables"]["readable"]


def test_files_that_are_no_targets_are_refused_by_kind():
    findings, identity = Findings(), build_id(LIBC)
    sweep_file("/usr/lib/x86_64-linux-gnu/crt1.o", findings)
    sweep_file(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug", findings)
    assert findings.failures == []
    assert findings.tables["ELF files"] == {"refused: object file": 1, "refused: debug file": 1}


def test_vars_reaches_every_function_in_batches():
    findings = Findings()
    sweep_variables([build("cxx-values", "g++ -std=c++17 -O2 -g")], findings, most=100)
    assert findings.failures == []
    assert findings.tables["vars"]["batches"] > 1 and findings.tables["Variables"]["readable"]


@pytest.mark.parametrize("script, patience", [
    ("kill -KILL $$", 600), ("echo 'runtime error' >&2", 600), ("exec sleep 600", 0.1)])
def test_a_crash_a_stray_message_and_a_hang_are_findings(script, patience):
    with pytest.raises(Broken):
        run("-c", script, program="/bin/sh", patience=patience)
