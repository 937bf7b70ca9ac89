"""The form of a case, and how one is judged. The cases are in cases.py."""
import re
from dataclasses import dataclass, field

from harness import build, marks


@dataclass
class Maybe:
    """A value that an optimizer may have dropped: right or unavailable, never anything else."""
    value: object


@dataclass
class Why:
    """A value that must be unavailable, for a reason that has these words."""
    words: str


class Pointer:
    """Any address but null."""


@dataclass
class Case:
    """Probes of one program, each with the values of all its hits, in order."""
    fixture: str
    builds: list
    probes: dict
    options: tuple = ()
    args: tuple = ()
    in_any_order: bool = False
    is_core: bool = False  # also run on the old kernel
    warns: list = field(default_factory=list)

    def arguments(self, how):
        """What follows `symtap trace --json`."""
        program = build(self.fixture, how)
        names = {**marks(self.fixture), "dir": str(program.parent)}
        words = [*self.options, *self.probes, "--", str(program), *self.args]
        return [re.sub(r"\{([\w+-]+)\}", lambda match: names[match[1]], word) for word in words]

    def check(self, result):
        assert (result.summary["hits"], result.summary["lost"]) == (len(result.hits), 0)
        wrong = []
        for position, (probe, expected) in enumerate(self.probes.items()):
            hits = [hit for hit in result.hits if hit["probe"] == position]
            seen = [list(hit["values"].values()) for hit in hits]
            if self.in_any_order:
                seen.sort()
            reasons = " ".join(why for hit in hits for why in hit["unavailable"].values())
            wanted = [list(row) if isinstance(row, tuple) else [row] for row in expected]
            if not matches(wanted, seen, reasons):
                wrong.append(f"{probe}: saw {seen} {reasons}")
        assert not wrong, "\n".join(wrong)
        for words in self.warns:
            assert words in result.err


def matches(wanted, seen, reasons):
    if isinstance(wanted, Maybe):
        return (seen is None and reasons != "") or matches(wanted.value, seen, reasons)
    if isinstance(wanted, Why):
        return seen is None and wanted.words in reasons
    if wanted is Pointer:
        return isinstance(seen, str) and int(seen, 16) > 4096
    if isinstance(wanted, dict):
        return (isinstance(seen, dict) and list(wanted) == list(seen)
                and all(matches(wanted[key], seen[key], reasons) for key in wanted))
    if isinstance(wanted, list):
        return (isinstance(seen, list) and len(wanted) == len(seen)
                and all(matches(a, b, reasons) for a, b in zip(wanted, seen)))
    return type(wanted) is type(seen) and wanted == seen
