"""Random types of C and C++.

A type makes a value from a row of words: `make` gives the expression, and `truth` what symtap
should show. `scalars` lists the parts that a program can use, as (path, type).
"""
from dataclasses import dataclass

from model import WORDS, Real, Unspecified, word, wrap

TEXTS = ["", "a", "two words", "quote \\\" and \\\\", "ünï"]


@dataclass(frozen=True)
class Words:
    """The turn's words from `first` on. Inside a constructor they start at its parameter `at`."""
    first: int
    base: str = ""

    def index(self):
        return f"{self.base}{self.first}"

    def text(self, position=0):
        return f"words[({self.base}{self.first + position}) % {WORDS}]"

    def number(self, turn, position=0):
        return word(turn, (self.first + position) % WORDS)

    def after(self, count):
        return Words(self.first + count, self.base)


@dataclass(frozen=True)
class Constants:
    """The same in every turn, and known to the compiler."""
    first: int

    def text(self, position=0):
        return f"{self.number(0, position)}ULL"

    def number(self, _turn, position=0):
        return word(0, self.first + position)

    def after(self, count):
        return Constants(self.first + count)


class Type:
    width = 1  # in words
    is_plain = True  # it can be copied, and made from constants

    def declare(self, name):
        return f"{self.name} {name}"

    def initializer(self, words):
        """As a member of an aggregate."""
        return self.make(words)

    def scalars(self, path):
        return [(path, self)]


class Integer(Type):
    def __init__(self, name, bits, is_signed):
        self.name, self.bits, self.is_signed = name, bits, is_signed
        self.width = 2 if bits > 64 else 1

    def make(self, words):
        if self.bits > 64:
            return f"({self.name})((unsigned __int128){words.text(1)} << 64 | {words.text()})"
        return f"({self.name}){words.text()}"

    def truth(self, words, turn):
        return wrap(words.number(turn, 1) << 64 | words.number(turn), self.bits, self.is_signed)


class BitField(Integer):
    def __init__(self, storage, bits):
        super().__init__(storage.name, bits, storage.is_signed)

    def declare(self, name):
        return f"{self.name} {name} : {self.bits}"


class Bool(Type):
    name = "bool"

    def make(self, words):
        return f"(bool)({words.text()} >> 3 & 1)"

    def truth(self, words, turn):
        return bool(words.number(turn) >> 3 & 1)


class Float(Type):
    def __init__(self, name, bits):
        self.name, self.bits = name, bits

    def make(self, words):
        return f"({self.name})(short){words.text()} / 4"

    def truth(self, words, turn):
        return Real(wrap(words.number(turn), 16, True) / 4, self.bits)


class Pointer(Type):
    name = "long *"

    def make(self, words):
        return f"(long *){words.text()}"

    def truth(self, words, turn):
        return hex(words.number(turn))


class Text(Type):
    name = "const char *"

    def make(self, words):
        return f"texts[{words.text()} % {len(TEXTS)}]"

    def truth(self, words, turn):
        return TEXTS[words.number(turn) % len(TEXTS)].replace('\\"', '"').replace("\\\\", "\\")


class Enum(Type):
    def __init__(self, name, numbers, head):
        self.name, self.numbers, self.head = name, numbers, head

    def definition(self):
        listed = ", ".join(f"{self.name}_{i} = {n}" for i, n in enumerate(self.numbers))
        return f"typedef {self.head} {{ {listed} }} {self.name};"

    def make(self, words):
        first, second = self.numbers
        return f"({self.name})({words.text()} & 8 ? {second} : {first})"

    def truth(self, words, turn):
        return f"{self.name}_{words.number(turn) >> 3 & 1}"


class Array(Type):
    """Only as a member."""

    def __init__(self, element, count):
        self.element, self.count, self.width = element, count, element.width * count
        self.is_plain = element.is_plain

    def declare(self, name):
        return self.element.declare(f"{name}[{self.count}]")

    def rows(self, words):
        return [words.after(i * self.element.width) for i in range(self.count)]

    def initializer(self, words):
        return "{" + ", ".join(map(self.element.initializer, self.rows(words))) + "}"

    def truth(self, words, turn):
        return [self.element.truth(row, turn) for row in self.rows(words)]

    def scalars(self, path):
        return [part for i in range(self.count) for part in self.element.scalars(f"{path}[{i}]")]


class Vector(Array):
    def __init__(self, count):
        super().__init__(FLOATS[0], count)

    def declare(self, name):
        return f"floats{self.count} {name}"


class Record(Type):
    """A struct or union. `members` are (name, type); one with no name is a padding bit-field."""

    def __init__(self, name, members, keyword="struct", attribute="", is_cxx=False):
        self.name, self.members, self.keyword = name, members, keyword
        self.attribute, self.is_cxx = attribute, is_cxx
        self.width = sum(member.width for _, member in members)
        self.is_plain = all(member.is_plain for _, member in members)

    def body(self):
        return " ".join(f"{member.declare(name)};" for name, member in self.members)

    def definition(self):
        head = f"{self.keyword} {self.attribute} {self.name}"
        return f"typedef {head} {{ {self.body()} }} {self.name};"

    def assigned(self, words):
        """(name, type, words) of each member that gets a value."""
        rows = []
        for name, member in self.members:
            if name:
                rows.append((name, member, words))
            words = words.after(member.width)
        return rows[:1] if self.keyword == "union" else rows

    def initializer(self, words):
        parts = (member.initializer(row) for _, member, row in self.assigned(words))
        return "{" + ", ".join(parts) + "}"

    def make(self, words):
        return (self.name if self.is_cxx else f"({self.name})") + self.initializer(words)

    def truth(self, words, turn):
        known = {name: member.truth(row, turn) for name, member, row in self.assigned(words)}
        return {name: known.get(name, Unspecified) for name, _ in self.members if name}

    def scalars(self, path):
        return [part for name, member, _ in self.assigned(Words(0))
                for part in member.scalars(f"{path}.{name}")]


class Class(Record):
    """Has special members, none of which ever runs: values are made where they are needed."""

    def __init__(self, name, members, base, specials):
        super().__init__(name, members, is_cxx=True)
        self.base, self.specials, self.is_plain = base, specials, False
        self.base_width = base.width if base else 0
        self.width += self.base_width

    def definition(self):
        words = Words(0, "at + ")
        steps = [self.base.make(words)] if self.base else []
        for name, member, row in self.assigned(words):
            value = member.initializer(row)
            steps.append(name + (value if isinstance(member, Array) else f"({member.make(row)})"))

        head = f"struct {self.name}" + (f" : {self.base.name}" if self.base else "")
        maker = f"{self.name}(Make, int at){' : ' if steps else ''}{', '.join(steps)} {{}}"
        inside, outside = zip(("", ""), *self.specials)
        text = f"{head} {{ {self.body()} {maker} {' '.join(inside)} }}; {' '.join(outside)}"
        return text.replace("SELF", self.name)

    def assigned(self, words):
        return super().assigned(words.after(self.base_width))

    def make(self, words):
        return f"{self.name}(Make(), {words.index()})"

    initializer = make

    def truth(self, words, turn):
        return (self.base.truth(words, turn) if self.base else {}) | super().truth(words, turn)

    def scalars(self, path):
        return (self.base.scalars(path) if self.base else []) + super().scalars(path)


class Optional(Type):
    def __init__(self, held):
        self.held, self.name, self.width = held, f"std::optional<{held.name}>", held.width + 1

    def make(self, words):
        held = self.held.make(words.after(1))
        return f"({words.text()} & 24 ? {self.name}({held}) : std::nullopt)"

    def truth(self, words, turn):
        return self.held.truth(words.after(1), turn) if words.number(turn) & 24 else "nullopt"

    def scalars(self, path):
        return [(f"{path}.has_value()", None),
                (f"{path}.value_or(({self.held.name})0)", None)]


class Reference(Type):
    """Only as a parameter."""

    def __init__(self, target):
        self.name, self.width, self.is_plain = f"{target.name} const &", target.width, False
        self.make, self.truth, self.scalars = target.make, target.truth, target.scalars


INTEGERS = [Integer(name, bits, not name.startswith("unsigned")) for name, bits in [
    ("signed char", 8), ("unsigned char", 8), ("short", 16), ("unsigned short", 16), ("int", 32),
    ("unsigned", 32), ("long", 64), ("unsigned long", 64)]]
WIDE = [Integer("__int128", 128, True), Integer("unsigned __int128", 128, False)]
FLOATS = [Float("float", 32), Float("double", 64), Float("long double", 64)]

AFRESH = ": SELF(Make(), 0) {}"
# For each special member: ways to declare it, as (inside the class, outside it).
SPECIAL_MEMBERS = [
    *([(f"SELF({taken}) = default;", ""), (f"SELF({taken}) = delete;", ""),
       (f"SELF({taken}) {AFRESH}", ""), (f"SELF({taken}, int = 0) {AFRESH}", "")]
      for taken in ("const SELF &", "SELF &&")),
    [("~SELF() = default;", ""), ("~SELF() {}", ""),
     ("~SELF();", "inline SELF::~SELF() = default;"), ("virtual void method() {}", "")],
    [("SELF &operator=(const SELF &) = delete;", ""), ("SELF &operator=(SELF &&) = delete;", ""),
     ("SELF &operator=(SELF &&) = default;", ""),
     ("SELF &operator=(const SELF &) { return *this; }", "")],
    # Constructors that only look like one.
    [(f"SELF(const SELF &, long, long) {AFRESH}", ""), (f"SELF(const SELF *) {AFRESH}", ""),
     (f"SELF(int, const SELF &) {AFRESH}", ""), (f"SELF(const SELF &, char *) {AFRESH}", "")],
]


class Types:
    """Makes types, and keeps their definitions in order."""

    def __init__(self, rng, is_cxx):
        self.rng, self.is_cxx, self.definitions, self.count = rng, is_cxx, [], 0

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def define(self, made):
        self.definitions.append(made.definition())
        return made

    def choose(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]()

    def enum(self):
        numbers = self.rng.choice([(0, 1), (-3, 100), (7, 200), (-40000, 1 << 20)])
        packing = self.rng.choice(["", "__attribute__((packed))"])
        return self.define(Enum(self.fresh("E"), numbers, f"enum {packing}"))

    def scalar(self):
        pick = self.rng.choice
        return self.choose({lambda: pick(INTEGERS): 20, lambda: pick(WIDE): 2, Bool: 2, Pointer: 2,
                            Text: 2, lambda: pick(FLOATS[:2]): 5, lambda: FLOATS[2]: 0.5,
                            self.enum: 2})

    def bit_field(self):
        storage = self.rng.choice(INTEGERS)
        return BitField(storage, self.rng.randint(1, storage.bits))

    def member(self, depth):
        member = self.choose({
            self.scalar: 16, self.bit_field: 4,
            lambda: Array(self.scalar(), self.rng.randint(1, 3)): 2,
            lambda: Vector(self.rng.choice([2, 4])): 0.5,
            lambda: self.record(depth + 1): 3 if depth < 2 else 0})
        pads = isinstance(member, BitField) and self.rng.random() < 0.25
        return "" if pads else self.fresh("m"), member

    def members(self, depth):
        count = self.rng.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 6])
        return [self.member(depth) for _ in range(count)]

    def class_(self, depth):
        base = self.class_(depth + 1) if depth < 2 and self.rng.random() < 0.2 else None
        specials = [self.rng.choice(ways) for ways in SPECIAL_MEMBERS if self.rng.random() < 0.3]
        return self.define(Class(self.fresh("C"), self.members(depth), base, specials))

    def record(self, depth=0):
        if self.is_cxx and self.rng.random() < 0.5:
            return self.class_(depth)

        members = self.members(depth)
        is_plain = all(member.is_plain for _, member in members)
        keyword = "union" if is_plain and self.rng.random() < 0.12 else "struct"
        attributes = ["", "__attribute__((packed))", "__attribute__((aligned(16)))"]
        attribute = self.rng.choices(attributes, [16, 2 * is_plain, 1])[0]
        return self.define(Record(self.fresh("S"), members, keyword, attribute, self.is_cxx))

    def any(self):
        optional = 1.5 if self.is_cxx else 0
        return self.choose({self.scalar: 10, self.record: 8,
                            lambda: Optional(self.rng.choice([*INTEGERS, Pointer()])): optional})

    def parameter(self):
        made = self.any()
        return Reference(made) if self.is_cxx and self.rng.random() < 0.1 else made
