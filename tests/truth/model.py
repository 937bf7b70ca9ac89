"""What a generated program knows of its own values.

A program runs in turns. Before each, it fills a table with words that follow from the turn's
number, and makes its values from those. This file has the same arithmetic, so the truth is worked
out here, and the program need keep nothing alive for it. A probe reads the turn with its values.
"""
import struct
from dataclasses import dataclass, field
from typing import Callable

WORDS = 256
MASK = (1 << 64) - 1


def word(turn, slot):
    """splitmix64, with a share of numbers near zero on both sides. Each language has it too."""
    mixed = (turn * WORDS + slot + 1) * 0x9e3779b97f4a7c15 & MASK
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9 & MASK
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb & MASK
    mixed ^= mixed >> 31
    return {0: mixed >> 58, 1: ~(mixed >> 58) & MASK}.get(mixed % 8, mixed)


def wrap(number, bits, is_signed):
    """The number as an integer type of that width holds it."""
    number &= (1 << bits) - 1
    return number - (1 << bits) if is_signed and number >> (bits - 1) else number


@dataclass(frozen=True)
class Real:
    """A float, which is counted apart. JSON has the shortest digits that give it back."""
    value: float
    bits: int = 64

    def matches(self, seen):
        form = "f" if self.bits == 32 else "d"
        return (isinstance(seen, (int, float)) and not isinstance(seen, bool)
                and abs(seen) < (3e38 if self.bits == 32 else 1e308)
                and struct.pack(form, seen) == struct.pack(form, self.value))


class Unspecified:
    """A part that the program gives no value, such as the rest of a union. It is not counted."""


@dataclass(frozen=True)
class Satisfies:
    """A value of which only something is known, such as that a pointer is not null."""
    test: Callable
    description: str


class AnyOrder(list):
    """The elements of a hash set or the entries of a hash map, sorted by their keys."""

    @staticmethod
    def arranged(seen):
        """In the same order. None if a key is unavailable."""
        keys = [item.get("key") if isinstance(item, dict) else item for item in seen]
        if None in keys:
            return None
        return [item for _, item in sorted(zip(keys, seen), key=lambda pair: pair[0])]


@dataclass
class Value:
    """One name in a hit. `truth` gives, for a turn, what symtap's JSON should have there."""
    name: str
    truth: Callable
    # A parameter that the function really receives, or a result that it really delivers.
    is_delivered: bool = False
    # The paths, such as "p.m.0", of parts of an object that the program never reads. An optimizer
    # may leave those unwritten, so a mistake there is counted apart.
    unread: frozenset = frozenset()
    # The truths of the same variable before or after an assignment. An optimizer's DWARF may date
    # that wrongly, so such a mistake is counted apart too.
    other_moments: tuple = ()


@dataclass
class Check:
    """One probe. `reads` are its expressions, which give the names of its values."""
    kind: str  # one of KINDS
    point: str
    reads: str
    values: list
    turns: list  # in which it is reached
    is_optional: bool = True  # the optimizer may have left nothing for the probe to name


KINDS = ["parameter", "local", "$return", "@entry", "expression"]


@dataclass
class Program:
    sources: dict  # {file name: text}
    turn: str  # the expression that reads the number of the turn
    checks: list = field(default_factory=list)
    options: list = field(default_factory=list)  # for symtap trace, such as --rich


@dataclass(frozen=True)
class Toolchain:
    """One compiler. Each of `modes` is a name and the flags for it."""
    name: str
    generate: Callable  # (random.Random, size) -> Program
    command: Callable  # (flags, names of the sources) -> the words that build ./prog
    modes: dict
    environment: dict = field(default_factory=dict)
    compiler: str = ""  # of C or C++, to build other programs with


class Source:
    """A file that is written line by line, and so knows the number of each."""

    def __init__(self, name, prelude=""):
        self.name, self.lines = name, prelude.splitlines()

    def add(self, *texts):
        """Returns the point of the last line."""
        for text in texts:
            self.lines += text.splitlines() or [""]
        return f"{self.name}:{len(self.lines)}"

    @property
    def text(self):
        return "\n".join(self.lines) + "\n"
