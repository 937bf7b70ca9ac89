"""Random programs in C and C++: functions with random signatures, each called from two places."""
import re
from dataclasses import dataclass
from functools import partial

from c_types import TEXTS, Constants, Float, Integer, Optional, Record, Reference, Types, Words
from harness import UNPACKED
from model import WORDS, Check, Program, Source, Toolchain, Value, wrap

ROUNDS = 3
CALLERS = 2

PRELUDE = f"""#include <stdbool.h>
#ifdef __cplusplus
#include <optional>
struct Make {{}};
#endif
typedef float floats2 __attribute__((vector_size(8)));
typedef float floats4 __attribute__((vector_size(16)));
static const char *const texts[] = {{{", ".join(f'"{text}"' for text in TEXTS)}}};
volatile unsigned long long words[{WORDS}], sink, truth_turn;
volatile long double real_sink;
static void nothing(void) {{}}
void (*volatile opaque)(void) = nothing;
__attribute__((noinline)) static void begin(unsigned long long turn) {{
    for (int slot = 0; slot < {WORDS}; slot++) {{
        unsigned long long mixed = (turn * {WORDS} + slot + 1) * 0x9e3779b97f4a7c15;
        mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
        mixed ^= mixed >> 31;
        words[slot] = mixed % 8 == 0 ? mixed >> 58 : mixed % 8 == 1 ? ~(mixed >> 58) : mixed;
    }}
    truth_turn = turn;
}}
"""

NOINLINE = "__attribute__((noinline))"
# How a function is declared: (weight, whether it is sure to stay a function).
LINKAGES = {
    NOINLINE: (8, True),
    f"{NOINLINE} static": (8, True),
    "static": (2, False),
    "__attribute__((always_inline)) static inline": (2, False),
    f"{NOINLINE} __attribute__((ms_abi))": (0.5, True),
}


def unsigned(number):
    return wrap(number, 64, False)


def divide(number, divisor):
    return abs(number) // divisor * (-1 if number < 0 else 1)


# Integer arithmetic, which an optimizer may leave to DWARF: (in C, in Python).
OPERATIONS = [
    ("(unsigned long)X + 77", lambda x: x + 77),
    ("(unsigned long)X * 5 - 3", lambda x: x * 5 - 3),
    ("~X", lambda x: ~x),
    ("X / 3", lambda x: divide(x, 3)),
    ("X % 10", lambda x: x - 10 * divide(x, 10)),
    ("X >> 3", lambda x: x >> 3),
    ("(unsigned long)X << 4", lambda x: x << 4),
    ("(unsigned long)X >> 9", lambda x: unsigned(x) >> 9),
    ("X & 0x3f0", lambda x: x & 0x3f0),
    ("X > 40", lambda x: int(x > 40)),
    ("X > 9 ? X : 9", lambda x: max(x, 9)),
]


@dataclass
class Variable:
    name: str
    type: object
    truth: object  # of the turn
    used: list  # the scalars that the program reads
    is_used_whole: bool
    expression: str = ""  # that gives it its value
    is_constant: bool = False

    def value(self, name=None, is_delivered=False, other_moments=()):
        """A plain scalar is no object: if nothing reads it, DWARF should say so."""
        unread = [scalar for scalar in self.type.scalars(self.name) if scalar not in self.used]
        is_object = isinstance(self.type, (Record, Optional, Reference))
        paths = (re.sub(r"\[(\d+)\]", r".\1", re.sub(r"\.\w+\(.*", "", path)) for path, _ in unread)
        name = name or self.name
        return Value(name, self.truth, is_delivered,
                     frozenset(name + path.removeprefix(self.name) for path in paths if is_object),
                     other_moments)


def is_word(made):
    return type(made) is Integer and made.bits <= 64


def use(path, scalar):
    if isinstance(scalar, Float):
        return f"real_sink = {path};"
    high = f" sink = {path} >> 64;" if isinstance(scalar, Integer) and scalar.bits > 64 else ""
    return f"sink = (unsigned long){path};{high}"


class Function:
    def __init__(self, rng, types, number, count):
        self.rng, self.types, self.name = rng, types, f"f{number}"
        self.linkage = rng.choices(list(LINKAGES), [weight for weight, _ in LINKAGES.values()])[0]
        self.is_called = LINKAGES[self.linkage][1]
        self.turns = [(round_ * count + number) * CALLERS + caller
                      for round_ in range(ROUNDS) for caller in range(CALLERS)]

        self.arguments = []  # for each parameter, the words that each caller makes it from
        arity = rng.choice([0, 1, 2, 2, 3, 3, 4, 5, 7, 9])
        self.parameters = [self.parameter(f"p{i}") for i in range(arity)]
        self.result = self.made_here("result", types.any()) if rng.random() < 0.9 else None

    def words_for(self, made):
        is_constant = made.is_plain and self.rng.random() < 0.12
        return (Constants if is_constant else Words)(self.rng.randrange(WORDS))

    def variable(self, name, made, truth):
        scalars = made.scalars(name)
        share = self.rng.choice([1, 1, 1, 0.5, 0])
        used = [scalar for scalar in scalars if self.rng.random() < share]
        return Variable(name, made, truth, used, len(used) == len(scalars))

    def parameter(self, name):
        made = self.types.parameter()
        first = self.words_for(made)
        rows = [first, first if isinstance(first, Constants) else self.words_for(made)]
        self.arguments.append(rows)
        return self.variable(name, made, lambda turn: made.truth(rows[turn % CALLERS], turn))

    def made_here(self, name, made):
        words = self.words_for(made)
        variable = self.variable(name, made, partial(made.truth, words))
        variable.expression, variable.is_constant = made.make(words), isinstance(words, Constants)
        return variable

    def computed(self, name, made, inputs):
        """From an integer among `inputs`; None if there is none."""
        integers = [variable for variable in inputs if is_word(variable.type)]
        if not integers:
            return None

        source = self.rng.choice(integers)
        text, operation = self.rng.choice(OPERATIONS)
        promoted = (max(source.type.bits, 32), source.type.is_signed or source.type.bits < 32)

        def truth(turn):
            result = operation(source.truth(turn))
            result = wrap(result, *promoted) if text == "~X" else result
            return wrap(result, made.bits, made.is_signed)
        variable = self.variable(name, made, truth)
        variable.expression = f"({made.name})({text.replace('X', source.name)})"
        return variable

    def local(self, name, inputs):
        made = self.types.any()
        return is_word(made) and self.computed(name, made, inputs) or self.made_here(name, made)

    def write(self, source):
        """Returns its checks."""
        listed = ", ".join(parameter.type.declare(parameter.name) for parameter in self.parameters)
        body = Source(source.name)
        body.add(f"{self.linkage} {self.result.type.name if self.result else 'void'} "
                 f"{self.name}({listed or 'void'})", "{")
        visible = {parameter.name: parameter for parameter in self.parameters}
        for i in range(self.rng.randint(0, 4)):
            local = visible[f"l{i}"] = self.local(f"l{i}", list(visible.values()))
            body.add(f"    {local.type.declare(local.name)} = {local.expression};")

        moments = [(body.add("    opaque();"), list(visible.values()))]
        for old in list(visible.values()):
            if is_word(old.type) and self.rng.random() < 0.3:
                new = visible[old.name] = self.computed(old.name, old.type, list(visible.values()))
                new.used, old.is_used_whole = old.used, False
                body.add(f"    {old.name} = {new.expression};")
        moments.append((body.add("    opaque();"), list(visible.values())))

        body.add(*(f"    {use(*scalar)}" for variable in visible.values()
                   for scalar in variable.used))
        body.add(f"    return {self.result.expression};" if self.result else "    sink = 0;", "}")
        return self.place(source, body, moments)

    def place(self, source, body, moments):
        """Writes the types that the function has made up, and then the function."""
        source.add(*self.types.definitions, "")
        self.types.definitions.clear()
        before = len(source.lines)
        source.add(*body.lines)

        checks = []
        for (point, variables), (_, others) in zip(moments, reversed(moments)):
            values = [variable.value(other_moments=(other.truth,))
                      for variable, other in zip(variables, others)]
            line = before + int(point.split(":")[1])
            checks.append(Check("local", f"{source.name}:{line}", "$vars", values, self.turns))
        return checks + self.call_checks()

    def is_received(self, parameter, rows):
        """An optimizer may drop what is constant, or not used whole."""
        is_constant = all(isinstance(row, Constants) for row in rows)
        return self.is_called and parameter.is_used_whole and not is_constant

    def call_checks(self):
        values = [parameter.value(is_delivered=self.is_received(parameter, rows))
                  for parameter, rows in zip(self.parameters, self.arguments)]
        checks = [Check("parameter", self.name, "$params", values, self.turns)]
        if not self.is_called:
            return checks

        for parameter in self.rng.sample(self.parameters, min(2, len(self.parameters))):
            checks.append(Check("@entry", f"{self.name}%return", f"old=@entry({parameter.name})",
                                [parameter.value("old")], self.turns))
        if self.result:
            is_delivered = self.result.is_used_whole and not self.result.is_constant
            checks.append(Check("$return", f"{self.name}%return", "$return",
                                [Value("$return", self.result.truth, is_delivered)], self.turns))
        return checks

    def write_callers(self, source):
        for caller in range(CALLERS):
            arguments = ", ".join(parameter.type.make(rows[caller])
                                  for parameter, rows in zip(self.parameters, self.arguments))
            declaration = f"{self.result.type.declare('result')} = " if self.result else ""
            used = self.result.used if self.result else []
            source.add(f"static void call_{self.name}_{caller}(void)", "{",
                       f"    {declaration}{self.name}({arguments});",
                       *(f"    {use(*scalar)}" for scalar in used),
                       "    opaque();", "}")


def program_of(source, functions):
    checks, callers = [], []
    for function in functions:
        checks += function.write(source)
        function.write_callers(source)
        callers += [f"call_{function.name}_{caller}" for caller in range(CALLERS)]

    source.add(f"void (*volatile callers[])(void) = {{{', '.join(callers)}}};",
               "int main(void)", "{",
               f"    for (int turn = 0; turn < {ROUNDS * len(callers)}; turn++)",
               f"        begin(turn), callers[turn % {len(callers)}]();", "}")
    return Program({source.name: source.text}, "truth_turn", checks)


def generate(rng, size, is_cxx):
    source = Source("main.cc" if is_cxx else "main.c", PRELUDE)
    types = Types(rng, is_cxx)
    return program_of(source, (Function(rng, types, number, size) for number in range(size)))


def toolchain(name, compiler, is_cxx):
    language = ["-std=c++17", "-Wno-narrowing"] if is_cxx else ["-std=gnu17"]
    return Toolchain(
        name, partial(generate, is_cxx=is_cxx),
        lambda flags, sources: [compiler, *language, "-g", "-w", *flags, *sources, "-o", "prog"],
        {"unoptimized": "-O0", "optimized": "-O2", "LTO": "-O2 -flto"}, compiler=compiler)


TOOLCHAINS = [
    toolchain("gcc 12", "gcc", False),
    toolchain("new gcc", UNPACKED / "gcc/bin/gcc", False),
    toolchain("clang 14", "clang", False),
    toolchain("clang 19", "clang-19", False),
    toolchain("g++ 12", "g++", True),
    toolchain("new g++", UNPACKED / "gcc/bin/g++", True),
    toolchain("clang++ 14", "clang++", True),
    toolchain("clang++ 19", "clang++-19", True),
]
