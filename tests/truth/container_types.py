"""Random containers of C++'s standard library. c_types.py says what a type provides."""
from c_types import INTEGERS, WIDE, Bool, Integer, Optional, Pointer, Type, Types, Words
from model import AnyOrder

LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
HEADERS = ["array", "deque", "forward_list", "list", "map", "queue", "set", "span", "stack",
           "string", "string_view", "unordered_map", "unordered_set", "vector"]
PRELUDE = "".join(f"#include <{header}>\n" for header in HEADERS) + f"""
static const char letters[] = "{LETTERS}";
static unsigned long ignore(const void *) {{ return 0; }}
unsigned long (*volatile escape)(const void *) = ignore;
"""


class Object(Type):
    """The program uses it by giving its address away, so all of it must be stored."""
    is_plain = False

    def scalars(self, path):
        return [(f"escape(&{path})", None)]


class String(Object):
    """Short and long ones, in either library."""
    width = 2

    def __init__(self, name="std::string"):
        self.name = name

    def make(self, words):
        return f"{self.name}(letters + {words.text()} % 9, {words.text(1)} % 33)"

    def truth(self, words, turn):
        return LETTERS[words.number(turn) % 9:][:words.number(turn, 1) % 33]


class Container(Object):
    """Its first word gives the count, of at most `most`, and each element has a row of words.

    A subclass gives the statements that begin the container `c`, add to it and return it."""
    ending = "return c;"

    def __init__(self, maker, name, most, row_width):
        self.maker, self.name, self.most, self.row_width = maker, name, most, row_width
        self.width = 1 + most * row_width

    def beginning(self):
        return f"{self.name} c;"

    def definition(self):
        row = Words(1, f"at + i * {self.row_width} + ")
        count = f"{Words(0, 'at + ').text()} % {self.most + 1}"
        return (f"static {self.name} {self.maker}(int at) {{ int count = {count}; "
                f"{self.beginning()} for (int i = 0; i < count; i++) {{ {self.addition(row)} }} "
                f"{self.ending} }}")

    def make(self, words):
        return f"{self.maker}({words.index()})"

    def rows(self, words, turn):
        count = words.number(turn) % (self.most + 1)
        return [words.after(1 + i * self.row_width) for i in range(count)]


class Sequence(Container):
    METHODS = {"vector": "push_back", "list": "push_back", "forward_list": "push_front",
               "deque": "push_front", "stack": "push", "queue": "push"}

    def __init__(self, maker, template, most, element):
        super().__init__(maker, f"std::{template}<{element.name}>", most, element.width)
        self.element, self.method = element, self.METHODS.get(template)

    def addition(self, row):
        return f"c.{self.method}({self.element.make(row)});"

    def truth(self, words, turn):
        elements = [self.element.truth(row, turn) for row in self.rows(words, turn)]
        return elements[::-1] if self.method == "push_front" else elements


class Span(Sequence):
    """Its elements are never freed."""
    ending = "return {c, (size_t)count};"

    def beginning(self):
        return f"auto c = std::allocator<{self.element.name}>().allocate(count + 1);"

    def addition(self, row):
        return f"new (c + i) auto({self.element.make(row)});"


class StdArray(Sequence):
    def __init__(self, maker, template, most, element):
        super().__init__(maker, template, most, element)
        self.name = f"std::array<{element.name}, {most}>"

    def beginning(self):
        return f"{self.name} c; count = {self.most};"

    def addition(self, row):
        return f"c[i] = {self.element.make(row)};"

    def rows(self, words, turn):
        return [words.after(1 + i * self.row_width) for i in range(self.most)]


class Associative(Container):
    """A map if it has a `value`, and else a set. One that may have equal keys gets each entry
    twice, since the order of different ones would be up to a hash table."""
    TEMPLATES = [f"{order}{multi}{kind}" for order in ("", "unordered_") for multi in ("", "multi")
                 for kind in ("map", "set")]

    def __init__(self, maker, template, most, key, value):
        parts = [key, value] if value else [key]
        name = f"std::{template}<{', '.join(part.name for part in parts)}>"
        super().__init__(maker, name, most, sum(part.width for part in parts))
        self.key, self.value, self.template = key, value, template

    def addition(self, row):
        entry = f"key, {self.value.make(row.after(self.key.width))}" if self.value else "key"
        return (f"auto key = {self.key.make(row)}; "
                f"if (!c.count(key)) c.emplace({entry}), c.emplace({entry});")

    def entry(self, key, row, turn):
        if not self.value:
            return key
        return {"key": key, "value": self.value.truth(row.after(self.key.width), turn)}

    def truth(self, words, turn):
        first_rows = {}
        for row in self.rows(words, turn):
            first_rows.setdefault(self.key.truth(row, turn), row)

        copies = 2 if "multi" in self.template else 1
        entries = [self.entry(key, first_rows[key], turn)
                   for key in sorted(first_rows) for _ in range(copies)]
        return AnyOrder(entries) if "unordered" in self.template else entries


def is_byte(made):
    return isinstance(made, Integer) and made.bits == 8


class ContainerTypes(Types):
    def __init__(self, rng):
        super().__init__(rng, is_cxx=True)

    def class_(self, depth):
        """An element must be one that can be copied."""
        return self.record(depth)

    def element(self, depth):
        return self.choose({self.scalar: 5, lambda: self.record(1): 3, String: 2,
                            lambda: self.container(depth + 1): 2 if depth < 1 else 0})

    def most(self, depth, element):
        """So few that all of a function's variables fit in one event."""
        is_small = depth == 0 and (element is None or element.width <= 2)
        return self.rng.choice([5, 12, 30]) if is_small else 3

    def sequence(self, depth):
        template = self.rng.choice([*Sequence.METHODS, "span", "array"])
        element = self.element(depth)
        while is_byte(element) and template in ("vector", "span"):  # those are shown as text
            element = self.element(depth)

        kind = {"span": Span, "array": StdArray}.get(template, Sequence)
        return self.define(kind(self.fresh("make"), template, self.most(depth, element), element))

    def bits(self):
        return self.define(Sequence(self.fresh("make"), "vector", 64, Bool()))

    def associative(self, depth):
        template = self.rng.choice(Associative.TEMPLATES)
        unhashable = [] if "unordered" in template else WIDE
        key = self.rng.choice([*INTEGERS, String(), String(), *unhashable])
        value = self.element(depth) if template.endswith("map") else None
        most = self.most(depth, value)
        return self.define(Associative(self.fresh("make"), template, most, key, value))

    def container(self, depth=0):
        return self.rng.choice([self.sequence, self.associative])(depth)

    def any(self):
        return self.choose({
            self.container: 14, self.bits: 1, String: 2, lambda: String("std::string_view"): 1,
            self.scalar: 2, lambda: Optional(self.rng.choice([*INTEGERS, Pointer()])): 1})
