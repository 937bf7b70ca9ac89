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

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--files", nargs="*", metavar="PATH",
                    help="index and list these, or every ELF file of the installed packages")
parser.add_argument("--vars", nargs="*", metavar="PATH",
                    help="run vars over all functions of these, or of libjvm")
parser.add_argument("--examples", action="store_true", help="show one case of each kind")
options = parser.parse_args()
if options.files is None and options.vars is None:
    options.files = options.vars = []

findings, start = Findings(), time.monotonic()
if options.files is not None:
    for path in options.files or filter(is_elf, packaged_paths()):
        sweep_file(path, findings)
if options.vars == []:
    jvm, debug_dir = unpacked_jvm()
    sweep_variables([jvm, "--debug-dir", debug_dir], findings)
for path in options.vars or []:
    sweep_variables([path], findings)
findings.report(options.examples)
print(f"{time.monotonic() - start:.0f} s")
sys.exit(bool(findings.failures))
