"""Compares symtap's values with gdb's and with what programs print. See docs/accuracy.md."""
import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import compare  # noqa: E402
import generated  # noqa: E402
import perf_probe  # noqa: E402
from cases import CXX_BUILDS, GO_BUILDS, RUST_BUILDS  # noqa: E402
from harness import LIBC, PYTHON, build  # noqa: E402
from sites import Tally, against_gdb  # noqa: E402

COLUMNS = ["sites", compare.EQUAL, compare.DIFFERENT, compare.COMPILER, compare.SETTLED,
           compare.UNSTABLE, compare.ONLY_GDB, compare.WITHHELD, compare.VECTOR,
           compare.ONLY_SYMTAP, compare.NEITHER, compare.APART]
C_BUILDS = ["gcc -O2 -g", "clang -O2 -g", "gcc -O0 -g", "clang -O0 -gdwarf-4",
            "gcc -O3 -gdwarf-4 -fno-pie -no-pie", "clang -O1 -g", "gcc -Os -g"]
PYTHON_WORK = """
import collections, json, re
text = json.dumps({"a": [1, 2.5, None], "b": "h\\xe9llo" * 3}, sort_keys=True)
print(sorted(collections.Counter(re.findall(r"\\w+", text)).items()), json.loads(text), 7**80 // 3)
"""
PERF_TARGETS = {"python3.11d": PYTHON, "libc": LIBC}
LIBC_WORK = Path(__file__).with_name("libc_work.py")


def fixture(name, how, files):
    return against_gdb([build(name, how)], files=files)


def generated_against_gdb(seed, how):
    return against_gdb([generated.build(seed, how)])


def groups(full):
    """{name: [a function that returns a Tally, ...]}"""
    some = slice(None if full else 1)
    seeds = list(enumerate(C_BUILDS * 3 if full else C_BUILDS[:2]))
    python = [PYTHON, "-S", "-B", "-P", "-c", PYTHON_WORK if full else "pass"]
    return {
        "C": [partial(fixture, name, how, "*.c") for name in ("values", "optimized")
              for how in C_BUILDS[some]],
        "C++": [partial(fixture, "cxx-values", how, "*") for how in CXX_BUILDS[some]],
        "Rust": [partial(fixture, "rust-values", how, "rust-values/main.rs")
                 for how in RUST_BUILDS[some]],
        "Go": [partial(fixture, "go-values", how, "main.*") for how in GO_BUILDS],
        "generated": [partial(generated_against_gdb, *pair) for pair in seeds[:7 if full else 1]],
        "printed": [partial(generated.against_itself, *pair) for pair in seeds],
        "python3.11d": [partial(against_gdb, python, None, "*.c",
                                *((16000, 2500) if full else (800, 100)))],
        "libc": [partial(against_gdb, [PYTHON, "-S", "-B", "-P", LIBC_WORK], LIBC, "*.c",
                         *((60000, 2500) if full else (2000, 100)))],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="all builds, and thousands of sites")
    parser.add_argument("--show", action="append", default=[compare.DIFFERENT], choices=COLUMNS,
                        help="list the values of this column too")
    parser.add_argument("names", nargs="*", help="only these rows")
    options = parser.parse_args()
    headings = [*COLUMNS, "read", "read, withheld as missed"]
    print(f"| | {' | '.join(headings)} |\n|---{'|--:' * len(headings)}|")
    total, samples = Tally(), {}
    with ThreadPoolExecutor(2) as pool:
        started = {name: [pool.submit(job) for job in jobs] for name, jobs in
                   groups(options.full).items() if name in (options.names or [name])}
        for name, jobs in started.items():
            tally = reduce(Tally.add, (job.result() for job in jobs))
            counts = " | ".join(f"{tally.counts[column]:,}" for column in COLUMNS)
            shares = f"{tally.share():.1%} | {tally.share(compare.WITHHELD):.1%}"
            print(f"| {name} | {counts} | {shares} |", flush=True)
            total.add(tally)
            if options.full and name in PERF_TARGETS:
                samples[name] = pool.submit(perf_probe.sample, PERF_TARGETS[name], tally.read, 25)
    if samples:
        print("\n| | sites | gdb | symtap | perf probe |\n|---|--:|--:|--:|--:|")
    for name, sample in samples.items():
        print(f"| {name} | {' | '.join(map(str, sample.result()))} |")
    for verdict, note in total.notes:
        if verdict in options.show:
            print(f"{verdict}: {note}")
    return int(total.counts[compare.DIFFERENT] > 0 or total.share() < 0.98)


if __name__ == "__main__":
    sys.exit(main())
