"""Random types of C++'s standard library that are no containers, and classes behind references to
their bases. c_types.py says what a type provides."""
from datetime import datetime, timedelta

from c_types import INTEGERS, Bool, Integer, Pointer, Type, Words
from container_types import ContainerTypes, Object, String
from model import wrap

TEXT = "añ€😀bßकç𝄞" * 4
PREFIXES = {"wchar_t": "L", "char8_t": "u8", "char16_t": "u", "char32_t": "U"}
HEADERS = ["atomic", "chrono", "filesystem", "tuple", "variant"]
PRELUDE = "".join(f"#include <{header}>\n" for header in HEADERS) + """
#if __has_include(<expected>)
#include <expected>
#endif
""" + "".join(
    f"static const {unit} *const {prefix}_texts[] = {{"
    + ", ".join(f'{prefix}"{TEXT[:length]}"' for length in range(len(TEXT))) + "};\n"
    for unit, prefix in PREFIXES.items())


def fraction_of(nanoseconds, digits):
    return f".{nanoseconds:0{digits}}".rstrip("0").rstrip(".")


class WideString(Object):
    """`form` spells its type, given that of a unit."""

    def __init__(self, form, unit):
        self.name, self.prefix = form.format(unit), PREFIXES[unit]

    def make(self, words):
        return f"(({self.name}){self.prefix}_texts[{words.text()} % {len(TEXT)}])"

    def truth(self, words, turn):
        return TEXT[:words.number(turn) % len(TEXT)]


class Tuple(Object):
    def __init__(self, template, parts):
        self.name = f"std::{template}<{', '.join(part.name for part in parts)}>"
        self.parts, self.width = parts, sum(part.width for part in parts)

    def rows(self, words):
        for part in self.parts:
            yield part, words
            words = words.after(part.width)

    def make(self, words):
        return f"{self.name}({', '.join(part.make(row) for part, row in self.rows(words))})"

    def truth(self, words, turn):
        return [part.truth(row, turn) for part, row in self.rows(words)]


class OneOf(Object):
    """Its first word chooses among `parts`. A subclass makes and shows the chosen one."""

    def __init__(self, name, parts):
        self.name, self.parts = name, parts
        self.width = 1 + max(part.width for part in parts)

    def make(self, words):
        *others, last = (self.holding(position, part.make(words.after(1)))
                         for position, part in enumerate(self.parts))
        tests = (f"{words.text()} % {len(self.parts)} == {position} ? {made} : "
                 for position, made in enumerate(others))
        return f"({''.join(tests)}{last})"

    def truth(self, words, turn):
        position = words.number(turn) % len(self.parts)
        return self.shown(position, self.parts[position].truth(words.after(1), turn))


class Variant(OneOf):
    """Its alternatives have names that all compilers spell alike."""

    def __init__(self, parts):
        super().__init__(f"std::variant<{', '.join(part.name for part in parts)}>", parts)

    def holding(self, position, value):
        return f"{self.name}(std::in_place_index<{position}>, {value})"

    def shown(self, position, value):
        return {"type": self.parts[position].name, "value": value}


class Expected(OneOf):
    def __init__(self, value, error):
        super().__init__(f"std::expected<{value.name}, {error.name}>", [value, error])

    def holding(self, position, value):
        return f"{self.name}(std::{'unexpect' if position else 'in_place'}, {value})"

    def shown(self, position, value):
        return {"error" if position else "value": value}


class Wrapper(Object):
    """An atomic or a path."""

    def __init__(self, name, held):
        self.name, self.held, self.width, self.truth = name, held, held.width, held.truth

    def make(self, words):
        return f"{self.name}({self.held.make(words)})"


class Duration(Type):
    UNITS = [("s", 9), ("ms", 6), ("us", 3), ("ns", 0)]

    def __init__(self, count, numerator, denominator):
        self.name = f"std::chrono::duration<{count.name}, std::ratio<{numerator}, {denominator}>>"
        self.count, self.tick = count, numerator * 10 ** 9 // denominator

    def make(self, words):
        return f"{self.name}({self.count.make(words)})"

    def truth(self, words, turn):
        nanoseconds = self.count.truth(words, turn) * self.tick
        unit, digits = next((unit for unit in self.UNITS if abs(nanoseconds) >= 10 ** unit[1]),
                            self.UNITS[0])
        whole, rest = divmod(abs(nanoseconds), 10 ** digits)
        return f"{'-' * (nanoseconds < 0)}{whole}{fraction_of(rest, digits)}{unit}"

    def scalars(self, path):
        return [(f"{path}.count()", None)]


class Time(Type):
    name = "std::chrono::sys_time<std::chrono::nanoseconds>"

    def make(self, words):
        return f"{self.name}(std::chrono::nanoseconds((long){words.text()}))"

    def truth(self, words, turn):
        seconds, rest = divmod(wrap(words.number(turn), 64, True), 10 ** 9)
        moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
        return f"{moment.isoformat()}{fraction_of(rest, 9)}Z"

    def scalars(self, path):
        return [(f"{path}.time_since_epoch().count()", None)]


class Derived(Object):
    """A class with one member of its own, which is made on the heap and never freed. `bases` are
    pairs of a class and whether it is a virtual base."""

    def __init__(self, name, member, bases):
        self.name, self.member, self.bases = name, member, bases
        self.ancestors = {self}.union(*(base.ancestors for base, _ in bases))
        self.width = max([member.width, *(base.width for base, _ in bases)])

    def definition(self):
        bases = ", ".join("virtual " * is_virtual + base.name for base, is_virtual in self.bases)
        value = self.member.make(Words(0, "made_at + "))
        own = f"{self.member.declare('in_' + self.name)} = {value}"
        return f"struct {self.name}{' : ' if bases else ''}{bases} " \
               f"{{ {own}; virtual ~{self.name}() {{}} }};"

    def make(self, words):
        return f"(made_at = {words.index()}, new {self.name})"

    def truth(self, words, turn):
        return {f"in_{one.name}": one.member.truth(words, turn) for one in self.ancestors}


class Holder(OneOf):
    """A struct with a reference to `base`, behind which is one of the classes `parts`."""

    def __init__(self, name, base, parts):
        super().__init__(name, parts)
        self.base = base

    def definition(self):
        return f"struct {self.name} {{ {self.base.name} &object; }};"

    def holding(self, _position, value):
        return f"{self.name}{{*{value}}}"

    def shown(self, position, value):
        return {"object": {"type": self.parts[position].name, "value": value}}


class LibraryTypes(ContainerTypes):
    RATIOS = [(1, 10 ** 9), (1, 10 ** 6), (1, 1000), (1, 1), (60, 1), (86400, 1), (3, 8)]

    def __init__(self, rng, has_expected):
        super().__init__(rng)
        self.has_expected = has_expected
        self.definitions.append("static int made_at;")

    def wide_string(self):
        unit = self.rng.choice(list(PREFIXES))
        forms = ["std::basic_string<{}>", "std::basic_string_view<{}>", "const {} *"]
        return WideString(self.rng.choice(forms), unit)

    def duration(self):
        numerator, denominator = self.rng.choice(self.RATIOS)
        counts = [count for count in INTEGERS if count.bits < 64]
        if numerator == 1:
            counts += [count for count in INTEGERS if count.name == "long"] * 4
        return Duration(self.rng.choice(counts), numerator, denominator)

    def part(self, depth):
        return self.choose({self.scalar: 5, lambda: self.record(1): 3, String: 2,
                            self.wide_string: 1, self.duration: 1,
                            lambda: self.tuple(depth + 1): 1 if depth < 1 else 0,
                            self.variant: 1})

    def tuple(self, depth=0):
        template = self.rng.choice(["tuple", "tuple", "pair"])
        count = 2 if template == "pair" else self.rng.randint(1, 4)
        return Tuple(template, [self.part(depth) for _ in range(count)])

    def variant(self):
        kinds = {String: 2, Bool: 1, lambda: Integer("int", 32, True): 1, lambda: self.record(1): 4}
        return Variant([self.choose(kinds) for _ in range(self.rng.randint(1, 6))])

    def atomic(self):
        held = self.rng.choice([*INTEGERS, Bool(), Pointer()])
        return Wrapper(f"std::atomic<{held.name}>", held)

    def derived(self, *bases):
        return self.define(Derived(self.fresh("D"), self.rng.choice(INTEGERS), bases))

    def holder(self):
        def some_base():
            return self.derived(), self.rng.random() < 0.5

        root = self.derived()
        left = self.derived(some_base(), (root, True))
        right = self.derived((root, True), some_base())
        classes = [root, left, right, self.derived(some_base(), (root, False)),
                   self.derived((left, self.rng.random() < 0.5), (right, False))]

        base = self.rng.choice([root, root, left, right])
        parts = [one for one in classes if base in one.ancestors]
        return self.define(Holder(self.fresh("H"), base, parts))

    def any(self):
        return self.choose({
            self.tuple: 4, self.variant: 3, self.atomic: 1, self.wide_string: 3, self.duration: 3,
            Time: 1, self.holder: 3, lambda: Wrapper("std::filesystem::path", String()): 1,
            lambda: Expected(self.part(1), self.part(1)): 2 * self.has_expected})
