"""The form of a case, and how one is judged. The cases are in cases.py."""
import re
from dataclasses import dataclass, field

from harness import build, marks

UNOPTIMIZED_FLAGS = {"-O0", "-Copt-level=0", "-gcflags=-N"}


@dataclass
class Maybe:
    """A value that an optimizer may have dropped: right, or in an optimized build unavailable."""
    value: object


@dataclass
class Why:
    """A value that must be unavailable, for a reason of its own that has these words."""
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

    def check(self, result, how):
        assert (result.summary["hits"], result.summary["lost"]) == (len(result.hits), 0)
        is_optimized = UNOPTIMIZED_FLAGS.isdisjoint(how.split())
        wrong = []
        for position, (probe, expected) in enumerate(self.probes.items()):
            seen = [values_of(hit) for hit in result.hits if hit["probe"] == position]
            if self.in_any_order:
                seen.sort()
            wanted = [list(row) if isinstance(row, tuple) else [row] for row in expected]
            if not matches(wanted, seen, is_optimized):
                wrong.append(f"{probe}: saw {seen}")
        assert not wrong, "\n".join(wrong)
        for words in self.warns:
            assert words in result.err


@dataclass
class Unavailable:
    reason: str


def with_reasons(value, path, reasons):
    """The value, with each null replaced by the reason that the hit gives for that very part."""
    if value is None:
        return Unavailable(reasons[path])
    if isinstance(value, dict):
        return {key: with_reasons(part, f"{path}.{key}", reasons) for key, part in value.items()}
    if isinstance(value, list):
        return [with_reasons(part, f"{path}[{i}]", reasons) for i, part in enumerate(value)]
    return value


def values_of(hit):
    return [with_reasons(value, name, hit["unavailable"]) for name, value in hit["values"].items()]


def matches(wanted, seen, is_optimized):
    if isinstance(wanted, Maybe):
        is_dropped = is_optimized and isinstance(seen, Unavailable)
        return is_dropped or matches(wanted.value, seen, is_optimized)
    if isinstance(wanted, Why):
        return isinstance(seen, Unavailable) and wanted.words in seen.reason
    if wanted is Pointer:
        return isinstance(seen, str) and int(seen, 16) > 4096
    if isinstance(wanted, dict):
        return (isinstance(seen, dict) and list(wanted) == list(seen)
                and all(matches(wanted[key], seen[key], is_optimized) for key in wanted))
    if isinstance(wanted, list):
        return (isinstance(seen, list) and len(wanted) == len(seen)
                and all(matches(a, b, is_optimized) for a, b in zip(wanted, seen)))
    return type(wanted) is type(seen) and wanted == seen
