"""Programs that print what C makes of random expressions, which symtap then reads from them.

Each expression is read as a value, and used as a condition both as it is and negated. So a
condition that is wrong either way gives a hit that should not be there.
"""
import re
import tempfile
from functools import partial
from pathlib import Path

from expression_trees import (ARRAYS, BIT_FIELDS, ELEMENTS, INTEGERS, TEXTS, WIDE_BIT_FIELDS, Trees,
                              prefixed)
from harness import sh
from model import Check, Program, Satisfies, Source, Toolchain, Value

TURNS = 8
FOR_EACH_FUNCTION = 4  # expressions, so that `size` means about as much work as elsewhere
FLAGS = ["-std=gnu17", "-g", "-w", "-fwrapv", "-fno-strict-aliasing"]
ENUMERATORS = {"RED": 0, "GREEN": 1, "BLUE": 2, "DOWN": -1, "UP": 1, "LOCAL": 9}
# The truth where no hit is due: it has nothing to count, and any value that is seen is wrong.
NO_HIT = []

FIELDS = [*(f"{kind} {name};" for name, kind in INTEGERS.items()),
          *(f"{kind} {name} : {re.sub('[a-z]', '', name)};"
            for name, kind in (BIT_FIELDS | WIDE_BIT_FIELDS).items()),
          *(f"{kind} {name}[{ELEMENTS}];" for name, kind in ARRAYS.items())]
SCALARS = [*INTEGERS, *BIT_FIELDS, *WIDE_BIT_FIELDS]

PRELUDE = f"""#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum color {{ RED, GREEN, BLUE }};
enum slope {{ DOWN = -1, UP = 1 }};
struct item {{ int id; char tag; int bits : 7; long rest; }};
struct data {{
    {" ".join(FIELDS)}
    int grid[4][4];
    float f, f2;
    double d, d2;
    const char *text;
    char label[8];
    struct data *self;
}} data;
volatile int truth_turn;
static const char *const texts[] = {{{", ".join(row[0] for row in TEXTS)}}};
static const double reals[] = {{0.0, -0.0, 1.5, -2.25, 0.1f, 0.1, 3, 100, 0x1p32, 0.0 / 0.0}};
#define ANY(array) array[random() % (sizeof array / sizeof *array)]
#define SHOW(e) ((e) < 0 ? printf("%lld\\n", (long long)(e)) : printf("%llu\\n", (e) + 0ULL))

static long any_word(void)
{{
    return random() % 3 ? random() << 33 ^ random() << 16 ^ random() : random() % 5 - 2;
}}

static void fill(void)
{{
    for (size_t at = 0; at < sizeof data; at++)
        ((char *)&data)[at] = random();
    {" ".join(f"data.{name} = any_word();" for name in SCALARS)}
    data.f = ANY(reals), data.f2 = ANY(reals), data.d = ANY(reals), data.d2 = ANY(reals);
    data.text = ANY(texts);
    strcpy(data.label, ANY(texts));
    data.self = &data;
}}
"""


def write(trees, seed):
    """The source, and the point at which the expressions are read."""
    source = Source("main.c", PRELUDE)
    parameters = ", ".join(f"{kind} {name}" for name, kind in INTEGERS.items())
    source.add(f"__attribute__((noinline)) void look(struct data *p, {parameters})", "{",
               "    volatile enum { LOCAL = 9 } local = LOCAL;")
    point = source.add('    puts("turn");')
    source.add(*(f"    SHOW({tree.compiled});" for tree in trees), "}")

    arguments = ", ".join(f"data.{name}" for name in INTEGERS)
    source.add("int main(void)", "{", f"    srandom({seed});",
               f"    for (; truth_turn < {TURNS}; truth_turn++)",
               f"        fill(), look(&data, {arguments});", "}")
    return source, point


def answers_of(compiler, source):
    """What the program prints: for each turn, a number for each expression."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, source.name).write_text(source.text)
        sh(compiler, *FLAGS, source.name, "-o", "prog", cwd=folder)
        turns = sh(Path(folder, "prog")).split("turn\n")[1:]
    return [[int(line) for line in turn.split()] for turn in turns]


def shown_as(tree, number):
    """symtap shows a bool as true or false, and an enum by name, where C prints a number."""
    if tree.is_truth:
        return bool(number)
    return Satisfies(lambda seen: ENUMERATORS.get(seen, seen) == number, str(number))


def checks_of(tree, numbers, point):
    def check(reads, truth):
        value = Value("it", lambda turn: truth(numbers[turn]))
        return Check("expression", point, reads, [value], list(range(TURNS)), is_optional=False)

    return [check(f"it={tree.typed}", partial(shown_as, tree)),
            check(f"it=1 if {tree.typed}", lambda number: 1 if number else NO_HIT),
            check(f"it=1 if {prefixed('!', tree).typed}", lambda number: NO_HIT if number else 1)]


def generate(rng, size, compiler):
    trees = [Trees(rng).integer(rng.randint(1, 4)) for _ in range(size * FOR_EACH_FUNCTION)]
    source, point = write(trees, rng.getrandbits(31))
    answers = zip(*answers_of(compiler, source))
    checks = [check for tree, numbers in zip(trees, answers, strict=True)
              for check in checks_of(tree, numbers, point)]
    return Program({source.name: source.text}, "truth_turn", checks)


def toolchain(name, compiler):
    return Toolchain(f"expressions of {name}", partial(generate, compiler=compiler),
                     lambda flags, sources: [compiler, *FLAGS, *flags, *sources, "-o", "prog"],
                     {"unoptimized": "-O0", "optimized": "-O2"})


TOOLCHAINS = [toolchain("gcc 12", "gcc"), toolchain("clang 19", "clang-19")]
