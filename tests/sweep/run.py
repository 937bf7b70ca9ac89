"""Runs symtap's offline commands on real input, and fails on a crash, a hang or a disagreement.

Without a part named, both run. See docs/accuracy.md.
"""
import argparse
import sys
import time
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / folder) for folder in ("e2e", "bench")]
from batches import sweep_variables  # noqa: E402
from findings import Findings  # noqa: E402
from jvm import unpacked_jvm  # noqa: E402
from one_file import sweep_file  # noqa: E402
from packaged import is_elf, packaged_paths  # noqa: E402


def sweep_files(findings):
    for path in options.files or filter(is_elf, packaged_paths()):
        sweep_file(path, findings)


def sweep_jvm(findings):
    jvm, debug_dir = unpacked_jvm()
    sweep_variables([jvm, "--debug-dir", debug_dir], findings)


def is_clean(title, sweep):
    print(f"== {title}", flush=True)
    findings, start = Findings(), time.monotonic()
    sweep(findings)
    findings.report(options.examples)
    print(f"{time.monotonic() - start:.0f} s\n", flush=True)
    return not findings.failures


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--files", nargs="*", metavar="PATH",
                    help="index and list these, or every ELF file of the installed packages")
parser.add_argument("--jvm", action="store_true", help="run vars over all functions of libjvm")
parser.add_argument("--examples", action="store_true", help="show one case of each kind")
options = parser.parse_args()
verdicts = []
if options.files is not None or not options.jvm:
    verdicts.append(is_clean("Files", sweep_files))
if options.files is None or options.jvm:
    verdicts.append(is_clean("libjvm", sweep_jvm))
sys.exit(not all(verdicts))
