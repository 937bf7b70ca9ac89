"""Probes sampled addresses of one program with symtap and with gdb, and judges every value."""
import json
import os
import random
import re
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from compare import (COMPILER, DIFFERENT, EQUAL, ONLY_GDB, SETTLED, UNSTABLE, VECTOR, WITHHELD,
                     compare)
from harness import SYMTAP, listing, parse_lines, sh

# Only a site's first hit is compared, but symtap reports them all.
MAX_HITS = 300
# sysinfo's number of processes, which symtap's own adds to in every run.
COUNTS_TRACERS = {"info.procs"}
# How instructions that can't be probed may start: prefixes, VEX, EVEX, traps, syscall, pushf, rep.
REFUSED = tuple(map(bytes.fromhex, "f0 2e 3e 26 36 66 c4 c5 62 f4 cc 0f0b 0f05 0f01 c7f8 c6f8 9c "
                                   "f348 f3a4 f3aa f3ab".split()))


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    notes: list = field(default_factory=list)
    # For each address, its variables that gdb reads and those that symtap reads.
    read: dict = field(default_factory=dict)

    def add(self, other):
        self.counts += other.counts
        self.notes += other.notes
        return self

    def share(self, *also_missed):
        """Of what gdb reads outside vector registers, the part that symtap reads too."""
        read = sum(self.counts[key] for key in (EQUAL, SETTLED, UNSTABLE))
        missed = DIFFERENT, COMPILER, ONLY_GDB, *also_missed
        return read / (read + sum(self.counts[key] for key in missed))


class Subject:
    """A command, and the file of it whose addresses are probed."""

    def __init__(self, command, target, folder):
        self.command, self.target, self.folder = command, str(target), Path(folder)
        self.entry = re.search(r"Entry point address: +(\w+)", sh("readelf", "-h", command[0]))[1]
        self.base = int(re.search(r"LOAD +\S+ (\S+)", sh("readelf", "-lW", target))[1], 16)
        # When anyone removes a uprobe from a file, the kernel takes gdb's breakpoint at the same
        # place for its own and removes that too. So each run has a copy, under the file's name.
        self.copy = shutil.copy(target, self.folder / "copy")

    def run(self, tracers=(), stops=(), late=False):
        anchor = [SYMTAP, "trace", "--exact", "-o", os.devnull, "-x", str(self.command[0]),
                  f"{self.entry} 1"]
        job, answer = self.folder / "job.json", self.folder / "answer.json"
        answer.unlink(missing_ok=True)
        job.write_text(json.dumps({"target": self.target, "base": self.base,
                                   "tracers": [anchor, *tracers],
                                   "stops": list(stops), "late": late, "answer": str(answer)}))
        script = 'mount --bind "$1" "$2" && shift 2 && exec "$@" </dev/null >/dev/null'
        sh("unshare", "--mount", "sh", "-c", script, "sh", self.copy, self.target,
           "gdb", "-nx", "-batch",
           "-iex", "set auto-load python-scripts off", "-iex", "set debuginfod enabled off",
           "-x", Path(__file__).with_name("in_gdb.py"), "-ex", "python assert done",
           "--args", *self.command,
           env={**os.environ, "DIFFERENTIAL_JOB": str(job), "PYTHONDONTWRITEBYTECODE": "1"})
        return {int(address): found for address, found in json.loads(answer.read_text()).items()}

    def probe_file(self, addresses, expression=""):
        path = self.folder / "probes"
        path.write_text("".join(f"{address:#x} {expression}\n" for address in addresses))
        return str(path)

    def trace(self, addresses, expression, *options):
        """The first object that symtap prints for each address."""
        output = self.folder / "hits.json"
        self.run([[SYMTAP, "trace", "--json", "-o", str(output), "-x", self.target, *options,
                   "-f", self.probe_file(addresses, expression)]])
        *objects, summary = parse_lines(output.read_text())
        assert summary["lost"] == 0, summary
        return {addresses[item["probe"]]: item for item in reversed(objects)}

    def choose(self, files, candidates, limit):
        """Starts of lines that the command reaches, by a seeded draw."""
        draw = random.Random(1)
        code = Path(self.target).read_bytes()
        addresses = sorted({site["address"] for line in listing("lines", self.target, files)
                            for site in line["sites"]
                            if not code.startswith(REFUSED, site["offset"])})
        addresses = draw.sample(addresses, min(candidates, len(addresses)))
        counts = self.trace(addresses, "", "--count")
        return sorted([address for address in addresses
                       if 0 < counts.get(address, {"count": 0})["count"] <= MAX_HITS][:limit])


def judge(stops, hits, depths):
    """{(address, path): (verdict, gdb's value, symtap's)}, in the function that symtap names."""
    return {(address, path): outcome for address, scopes in stops.items()
            if address in hits and depths[address] < len(scopes)
            for path, outcome in compare(scopes[depths[address]], hits[address]).items()
            if path not in COUNTS_TRACERS}


def differing(outcomes):
    return [key for key, outcome in outcomes.items() if outcome[0] == DIFFERENT]


def agree(outcomes, address, path):
    """Whether the value is equal, or else its parts are."""
    verdicts = {outcome[0] for key, outcome in outcomes.items() if key[0] == address
                and re.match(re.escape(path) + r"($|[.\[])", key[1])}
    return EQUAL in verdicts and DIFFERENT not in verdicts


def outcomes_at(subject, addresses):
    depths = {site["address"]: len(site["inlined_in"]) for site in
              listing("resolve", subject.target, "-f", subject.probe_file(addresses))}
    hits = subject.trace(addresses, "$vars")
    stops = subject.run(stops=addresses)
    assert stops.keys() == hits.keys(), f"only one tool stops at {stops.keys() ^ hits.keys()}"
    outcomes = judge(stops, hits, depths)
    # In a prologue gdb reads a parameter's slot before it is filled, so ask it again after.
    if doubts := differing(outcomes):
        late = judge(subject.run(stops={key[0] for key in doubts}, late=True), hits, depths)
        for key in doubts:
            if agree(late, *key):
                outcomes[key] = (SETTLED, *outcomes[key][1:])
    # Any other difference is excused only if a tool disagrees with itself in a second run.
    if doubts := differing(outcomes):
        again = judge(subject.run(stops={key[0] for key in doubts}),
                      subject.trace(addresses, "$vars"), depths)
        outcomes.update({key: (UNSTABLE, *outcomes[key][1:]) for key in doubts
                         if repr(again.get(key)) != repr(outcomes[key])})
    return outcomes


def against_gdb(command, target=None, files="*", candidates=2000, limit=2000):
    with tempfile.TemporaryDirectory() as folder:
        subject = Subject(command, target or command[0], folder)
        addresses = subject.choose(files, candidates, limit)
        outcomes = outcomes_at(subject, addresses)
    tally = Tally(Counter(outcome[0] for outcome in outcomes.values()))
    tally.counts["sites"] = len(addresses)
    for (address, path), (verdict, expected, shown) in outcomes.items():
        if verdict in (EQUAL, ONLY_GDB, WITHHELD, VECTOR) and path.isidentifier():
            tally.read.setdefault(address, {})[path] = verdict == EQUAL
        if verdict != EQUAL:
            tally.notes.append((verdict, f"{subject.target} {address:#x} {path}: "
                                         f"gdb {expected!s:.200}, symtap {shown!r:.200}"))
    return tally
