"""Compares symtap's values with those of generated programs, on each toolchain and in each mode."""
import re
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
import toolchains  # noqa: E402
from judge import (IN_CLONE, OUT_OF_STEP, RIGHT, UNAVAILABLE, UNWRITTEN, WRONG,  # noqa: E402
                   Score, judge)
from runners import argument_parser, print_markdown, seeds_of  # noqa: E402

# The wrong values of the default programs that nothing in the binary shows. docs/trust.md has
# their kinds. They count as wrong in the table, but don't fail the run.
KNOWN_FAULTS = [
    r"new_gcc_(optimized|LTO)_3 'main.c:1609' .* p2.m645 ",  # a bit-field's formula
    r"new_g\+\+_(optimized|LTO)_2 'main.cc:2774' .* l2 ",  # a slot before its store
    r"new_g\+\+_(optimized|LTO)_3 '(f13|main.cc:57[23])' .* p1 ",  # another float's constant
    r"clang_1[49]_(optimized|LTO)_3 'f21' .* p1 ",  # only the bits that are used
    r"(Rust_1.63|new_Rust)_(optimized|LTO)_3 'part.rs:2(59|60)' .* l0 ",  # the same
]

COLUMNS = [RIGHT, UNAVAILABLE, WRONG, OUT_OF_STEP, UNWRITTEN]


def parse_arguments():
    parser = argument_parser(__doc__, only="TOOLCHAIN MODE", seeds=3, size=100,
                             why="say why delivered values were not read")
    return parser.parse_args()


def run_job(job):
    name, mode, seed, size = job
    return judge(toolchains.named(name), mode, seed, size)


def percentage(share):
    return "" if share is None else f"{100 * share:.1f}%"


def print_table(scores):
    rows = []
    for name, score in scores.items():
        totals = [f"{score.total(verdict):,}" for verdict in COLUMNS]
        shares = [percentage(score.share_read(*kinds))
                  for kinds in (["parameter", IN_CLONE], ["parameter"], ["$return"])]
        rows.append([name, *totals, *shares])
    print_markdown(["Toolchain", "Right", "Unavailable", "Wrong", "Out of step", "Unwritten",
                    "Parameters read", "The same outside clones", "Results read"], rows)


def print_details(name, score, options):
    """One mistake for each probe, since it is made again in every turn."""
    distinct = {mistake.split(" turn ")[0]: mistake for mistake in reversed(score.mistakes)}
    for mistake in sorted(distinct.values())[:options.shown]:
        print(f"wrong: {mistake[:300]}")
    if len(distinct) > options.shown:
        print(f"wrong: {name} has {len(distinct) - options.shown} more such probes")
    for reason, count in score.reasons.most_common(options.shown if options.why else 0):
        print(f"unread: {count} {reason}; as in {score.examples[reason]}")


def is_known(mistake):
    return any(re.match(pattern, mistake) for pattern in KNOWN_FAULTS)


def main():
    options = parse_arguments()
    seeds = seeds_of(options)
    jobs = [(toolchain.name, mode, seed, options.size)
            for toolchain in toolchains.ALL for mode in toolchain.modes for seed in seeds
            if re.search(options.only, f"{toolchain.name} {mode}")]
    if not jobs:
        sys.exit(f"no toolchain and mode matches '{options.only}'")

    scores, overall = defaultdict(Score), Score()
    with ProcessPoolExecutor(options.jobs) as pool:
        for (name, *_), score in zip(jobs, pool.map(run_job, jobs)):
            scores[name].add(score)
            overall.add(score)

    for name, score in scores.items():
        print_details(name, score, options)
    print_table({**scores, "All": overall})
    new = [mistake for mistake in overall.mistakes if not is_known(mistake)]
    if new:
        print(f"failed: {len(new)} wrong values are not known faults, such as {new[0][:300]}")
    return int(bool(new))


if __name__ == "__main__":
    sys.exit(main())
