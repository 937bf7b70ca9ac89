"""Runs symtap, and keeps count of what it says and of what went wrong."""
import re
import subprocess
from collections import Counter, defaultdict

from harness import SYMTAP, Result

# Far more than any command needs, even with sanitizers on a busy machine.
HANG_SECONDS = 600
ROWS_SHOWN = 30


class Broken(Exception):
    """A crash, a hang, or words that are not one of symtap's messages."""


def run(*arguments, program=SYMTAP, patience=HANG_SECONDS):
    words = [*map(str, arguments), "--json", "--offline"]
    shown = " ".join(words)[:300]
    try:
        done = subprocess.run([program, *words], capture_output=True, text=True, timeout=patience)
    except subprocess.TimeoutExpired:
        raise Broken(f"{shown}: hangs") from None
    if done.returncode not in (0, 1) or re.search(r"^(?!symtap: |  ).", done.stderr, re.M):
        raise Broken(f"{shown}: status {done.returncode}: {done.stderr[-1000:]}")
    return Result(done.returncode, done.stdout, done.stderr)


def warnings_of(result):
    return re.findall(r"^symtap: warning: (.*)", result.err, re.M)


def error_of(result):
    return "".join(re.findall(r"^symtap: (?!warning: )(.*)", result.err, re.M)[-1:])


def kind_of(message):
    """The message without its names and numbers."""
    for particular, general in (
            (r".* (can't be probed: |is an IFUNC, )", r"F \1"),
            (r".* shares its address with .*: they", "F shares its address with G: they"),
            (r".* can't be read (at|in) .*?: ", "V can't be read: "),
            (r"(?<!\w)/\S+", "PATH"), (r"(?<!\w)'.*?'(?!\w)", "NAME"), (r"\b(0x\w+|\d+)\b", "N")):
        message = re.sub(particular, general, message)
    return message


class Findings:
    def __init__(self):
        self.tables = defaultdict(Counter)
        self.examples = {}
        self.failures = []

    def count(self, table, row, amount=1, example=""):
        self.tables[table][row] += amount
        self.examples.setdefault((table, row), example)

    def fail(self, what):
        """Says so at once, since a sweep is long."""
        self.failures.append(what)
        print(what, flush=True)

    def count_warnings(self, table, result, where):
        for warning in warnings_of(result):
            self.count(table, kind_of(warning), example=f"{where}: {warning}")
            if "has damaged debug information" in warning:
                self.fail(f"{where}: {warning}")

    def report(self, with_examples):
        for title, table in self.tables.items():
            print(f"\n{title}")
            rows = table.most_common()
            for row, amount in rows[:ROWS_SHOWN]:
                print(f"{amount:12,}  {row}")
                if with_examples and self.examples[title, row]:
                    print(f"{'':16}{self.examples[title, row][:300]}")
            if rest := rows[ROWS_SHOWN:]:
                print(f"{sum(amount for _, amount in rest):12,}  of {len(rest)} other kinds")
        print(f"\n{len(self.failures):,} failures")
