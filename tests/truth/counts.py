"""Counts the hits of every line and function of a program, and holds them against the truth."""
import json
import linecache
import re
import subprocess
from collections import Counter
from dataclasses import dataclass, field

from harness import SYMTAP, sh

EXACT, MARKED, WRONG, UNPROBEABLE = "exact", "marked", "wrong", "unprobeable"
LINE, ENTRY = "line", "entry"


@dataclass
class Tally:
    """`counts` is by (LINE or ENTRY, verdict). It has what ran, and what fired without running."""
    counts: Counter = field(default_factory=Counter)
    mistakes: list = field(default_factory=list)
    reasons: Counter = field(default_factory=Counter)  # for which lines are marked

    def add(self, other):
        self.counts += other.counts
        self.mistakes += other.mistakes
        self.reasons += other.reasons

    def share(self, kind, verdict):
        probed = sum(self.counts[kind, each] for each in (EXACT, MARKED, WRONG))
        return self.counts[kind, verdict] / probed if probed else 0

    def score(self, kind, name, runs, hits, mark, source=""):
        if not runs and not hits:
            return
        verdict = MARKED if mark else EXACT if runs == hits else WRONG
        self.counts[kind, verdict] += 1
        if verdict == WRONG:
            self.mistakes.append(f"{name} ran {runs} times and fired {hits} times{source}")
        if verdict == MARKED and kind == LINE:
            self.reasons[re.sub(r"\d+", "N", mark)] += 1


@dataclass
class Observed:
    """Lines are (path, number). Whatever can be probed has a mark, which is None if it is exact."""
    line_marks: dict = field(default_factory=dict)
    line_hits: Counter = field(default_factory=Counter)
    entry_marks: dict = field(default_factory=dict)  # by function
    entry_hits: Counter = field(default_factory=Counter)
    declarations: dict = field(default_factory=dict)  # {function: its lines}


def records(*arguments, cwd):
    done = subprocess.run([SYMTAP, *arguments, "--json"], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{cwd}: {done.stderr[-2000:]}"
    return map(json.loads, done.stdout.splitlines())


def observe(folder, files, commands, functions=None):
    """`files` is a glob of source files, and each command runs ./prog. `functions` is a glob too,
    and by default has those of the files."""
    seen = Observed()
    probes = [f"{files}:*", functions or f"*@{files}"]
    for site in records("resolve", "prog", *(f"{probe} 0" for probe in probes), cwd=folder):
        line = site["file"], site["line"]
        function, mark = site["function"], site.get("approximate")
        if site["probe"]:
            seen.entry_marks[function] = seen.entry_marks.get(function) or mark
            seen.declarations.setdefault(function, set()).add(line)
        else:
            seen.line_marks[line] = seen.line_marks.get(line) or mark

    for command in commands:
        sh("sh", "-c", '"$@" >/dev/null', "sh", SYMTAP, "trace", "--json", "--count", "-o",
           "counts", *probes, "--", *command, cwd=folder)
        *rows, summary = map(json.loads, (folder / "counts").read_text().splitlines())
        assert summary["lost"] == 0, f"{folder}: {summary}"
        for row in rows:
            if row["probe"]:
                seen.entry_hits[row["function"]] += row["count"]
            else:
                seen.line_hits[row["file"], row["line"]] += row["count"]
    return seen


def namesakes(declarations):
    """Overloads share a name, and a template's instances a line. Yields (functions, lines) for each
    group that is connected in those ways."""
    groups = []
    for function, lines in declarations.items():
        joined = [group for group in groups if group[1] & lines]
        groups = [group for group in groups if not group[1] & lines]
        groups.append(({function}.union(*(group[0] for group in joined)),
                       lines.union(*(group[1] for group in joined))))
    return groups


def tally_of(seen, line_runs, calls, where):
    """`line_runs` and `calls` are the truth, both by line."""
    tally = Tally()
    for line, runs in line_runs.items():
        if line in seen.line_marks:
            tally.score(LINE, f"{where} {line[0].split('/')[-1]}:{line[1]}", runs,
                        seen.line_hits[line], seen.line_marks[line],
                        source=f": {linecache.getline(*line).strip()}")
        elif runs:
            tally.counts[LINE, UNPROBEABLE] += 1

    for functions, lines in namesakes(seen.declarations):
        if all(line in calls for line in lines):
            tally.score(ENTRY, f"{where} {min(functions)}", sum(calls[line] for line in lines),
                        sum(seen.entry_hits[function] for function in functions),
                        any(seen.entry_marks[function] for function in functions))

    declared = set().union(*seen.declarations.values())
    tally.counts[ENTRY, UNPROBEABLE] += sum(1 for line in calls.keys() - declared if calls[line])
    return tally
