"""What run.py and run_counts.py share. `make truth` gives both the same flags."""
import argparse
import os


def argument_parser(description, only, why, seeds, size):
    """`only` and `why` are the help for those flags, and the rest are defaults."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", help=f"a pattern for '{only}'")
    parser.add_argument("--seeds", type=int, default=seeds,
                        help="generated programs for each toolchain and mode")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=size, help="functions in a generated program")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--why", action="store_true", help=why)
    parser.add_argument("--shown", type=int, default=12, help="lines of detail for each toolchain")
    return parser


def seeds_of(options):
    return range(options.first_seed, options.first_seed + options.seeds)


def print_markdown(headings, rows):
    """The first column is a name, and the others are numbers."""
    print("| " + " | ".join(headings) + " |")
    print("|---|" + "--:|" * (len(headings) - 1))
    for row in rows:
        print("| " + " | ".join(row) + " |")
