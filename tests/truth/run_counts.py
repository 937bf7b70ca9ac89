"""Compares how often lines and functions fire with how often they ran, in generated programs and in
real ones, on each toolchain and in each mode."""
import re
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from count_builds import COMPILERS, CXX_OF, judge_generated, judge_real, truth_of  # noqa: E402
from counts import ENTRY, EXACT, LINE, MARKED, UNPROBEABLE, WRONG, Tally  # noqa: E402
from real_programs import PROGRAMS  # noqa: E402
from runners import argument_parser, print_markdown, seeds_of  # noqa: E402

GENERATED, REAL = "generated", "real"
KINDS = {LINE: "Lines", ENTRY: "Entries"}

# The largest share in percent that a row may have. A row takes the first pattern that matches its
# 'TABLE TOOLCHAIN MODE'.
LIMITED = [(LINE, WRONG), (LINE, MARKED), (LINE, UNPROBEABLE), (ENTRY, WRONG), (ENTRY, MARKED)]
CEILINGS = {
    "^generated .* O0$": (0, 0, 3, 0, 0),
    "^generated Go": (1, 20, 7, 0, 25),
    "^generated": (11, 31, 28, 6, 42),
    "^real .* O0$": (0.3, 0.3, 1.5, 0, 0),
    "^real .*gcc.* O[23]$": (3.2, 18, 10, 1.8, 30),
    "^real .* O[23]$": (2.5, 18, 26, 1.5, 47),
    "^real": (5, 18, 26, 2.5, 49),
}

# These take long to compile, so they are built in the other modes only on request.
COSTLY_PROGRAMS, MAIN_MODES = ["lua", "xml"], ["O2", "O3"]


def parse_arguments():
    parser = argument_parser(
        __doc__, only="PROGRAM TOOLCHAIN MODE", why="say why lines were marked", seeds=2, size=24)
    parser.add_argument("--everything", action="store_true",
                        help=f"build {' and '.join(COSTLY_PROGRAMS)} in every mode too")
    return parser.parse_args()


def chosen(options, program, names):
    """The toolchains and modes in which to build a program."""
    is_spared = program in COSTLY_PROGRAMS and not options.everything
    return [(name, mode) for name in names
            for mode in (MAIN_MODES if is_spared else COMPILERS[name].modes)
            if re.search(options.only, f"{program} {name} {mode}")]


def start_jobs(pool, options):
    """Returns (table, toolchain, mode, the future of a Tally) for each."""
    truths = [(program, pool.submit(truth_of, program)) for program in PROGRAMS
              if chosen(options, program.name, CXX_OF)]
    jobs = [(GENERATED, name, mode, pool.submit(judge_generated, name, mode, seed, options.size))
            for name, mode in chosen(options, GENERATED, COMPILERS) for seed in seeds_of(options)]
    jobs += [(REAL, name, mode, pool.submit(judge_real, name, mode, program, truth.result()))
             for program, truth in truths for name, mode in chosen(options, program.name, CXX_OF)]
    return jobs


def sum_of(tallies):
    total = Tally()
    for tally in tallies:
        total.add(tally)
    return total


def percent(tally, kind, verdict):
    """Of what could be probed. What could not is a share of everything."""
    if verdict != UNPROBEABLE:
        return 100 * tally.share(kind, verdict)
    everything = sum(count for (own, _), count in tally.counts.items() if own == kind)
    return 100 * tally.counts[kind, verdict] / everything if everything else 0


def cells(tally, kind):
    return [f"{tally.counts[kind, EXACT]:,}",
            *(f"{tally.counts[kind, verdict]:,} ({percent(tally, kind, verdict):.1f}%)"
              for verdict in (MARKED, WRONG, UNPROBEABLE))]


def print_table(table, rows):
    """`rows` is {(toolchain, mode): Tally}. A row for each mode sums its toolchains."""
    sums = {("All", mode): sum_of(rows[name, own] for name, own in rows if own == mode)
            for _, mode in rows}
    headings = [heading for word in KINDS.values()
                for heading in (f"{word} exact and right", "Marked", "Wrong", "Not probeable")]
    print()
    print_markdown([f"{table.capitalize()} programs", *headings],
                   ([" ".join(key), *cells(tally, LINE), *cells(tally, ENTRY)]
                    for key, tally in (rows | sums).items()))
    print()


def print_details(rows, options):
    """The examples are spread over a toolchain's modes and programs."""
    for name in dict.fromkeys(name for name, _ in rows):
        tally = sum_of(tally for (own, _), tally in rows.items() if own == name)
        shown = min(options.shown, len(tally.mistakes))
        for number in range(shown):
            print(f"wrong: {tally.mistakes[number * len(tally.mistakes) // shown][:200]}")
        for reason, count in tally.reasons.most_common(options.shown if options.why else 0):
            print(f"marked: {name}: {count} {reason}")


def excesses(row, tally):
    """Yields a sentence for each ceiling that the row breaks."""
    if not tally.counts[LINE, EXACT]:
        yield f"{row}: no line is exact and right"
    ceilings = next(found for pattern, found in CEILINGS.items() if re.search(pattern, row))
    for (kind, verdict), ceiling in zip(LIMITED, ceilings, strict=True):
        share = percent(tally, kind, verdict)
        if share > ceiling:
            yield f"{row}: {share:.2f}% of {KINDS[kind].lower()} are {verdict}, above {ceiling}%"


def main():
    options = parse_arguments()
    tables = defaultdict(lambda: defaultdict(Tally))
    with ProcessPoolExecutor(options.jobs) as pool:
        for table, name, mode, future in start_jobs(pool, options):
            tables[table][name, mode].add(future.result())
    if not tables:
        sys.exit(f"no program, toolchain and mode matches '{options.only}'")

    failures = []
    for table, rows in tables.items():
        print_details(rows, options)
        print_table(table, rows)
        for (name, mode), tally in rows.items():
            failures += excesses(f"{table} {name} {mode}", tally)
    for failure in failures:
        print(f"failed: {failure}")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
