"""Seeded C programs that print their own variables on the lines that are probed."""
import functools
import random
import tempfile

from compare import COMPILER, DIFFERENT, EQUAL, NEITHER
from harness import listing, made_once, parse_lines, sh, symtap
from sites import Subject, Tally, outcomes_at

TYPES = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long",
         "unsigned long"]
PRELUDE = """#include <stdarg.h>
#include <stdio.h>
typedef unsigned long U;
struct pair { int a; short b; unsigned c : 5; int d : 11; long e; };
static volatile U seed = 0x9e3779b97f4a7c15;
__attribute__((noinline)) static void show(int line, int count, ...)
{
    va_list values;
    va_start(values, count);
    printf("%d", line);
    while (count--)
        printf(" %lu", va_arg(values, U));
    puts("");
    va_end(values);
}""".splitlines()


class Program:
    def __init__(self, seed, functions=6):
        self.draw, self.lines, self.probes = random.Random(seed), list(PRELUDE), {}
        self.unsigned_longs = set()
        for number in range(functions):
            self.function(number)
        self.lines += ["int main(void)", "{"]
        self.lines += [f"seed += f{number}(seed, seed >> 9, {self.draw.randrange(999)});"
                       for number in range(functions)]
        self.lines += ["return 0;", "}"]

    def expression(self, names):
        """Unsigned arithmetic, so that nothing is undefined."""
        left, right = self.draw.choice(names), self.draw.choice(names)
        return self.draw.choice([
            f"(U){left} {self.draw.choice('+-*^|')} (U){right}", f"(U){left} * seed",
            f"(U){left} >> {self.draw.randrange(1, 20)}", f"(U){left} + {self.draw.randrange(99)}",
            f"(U){left} / {self.draw.randrange(2, 9)}", str(self.draw.randrange(-500, 500))])

    def declare(self, name):
        kind = self.draw.choice(TYPES)
        if kind == "unsigned long":
            self.unsigned_longs.add(name)
        return f"{kind} {name}"

    def step(self, names):
        self.lines.append(f"{self.draw.choice(names)} = {self.expression(names)};")
        shown = self.draw.sample(names, 5)
        self.probes[len(self.lines) + 1] = shown
        self.lines.append(f"show(__LINE__, 5, {', '.join(f'(U){name}' for name in shown)});")

    def function(self, number):
        names = [f"p{number}_{index}" for index in range(3)]
        manner = self.draw.choice(["__attribute__((noinline))", "inline", ""])
        self.lines += [f"static {manner} U f{number}({', '.join(map(self.declare, names))})", "{"]
        for index in range(3):
            self.lines.append(f"{self.declare(f'v{number}_{index}')} = {self.expression(names)};")
            names.append(f"v{number}_{index}")
        for declaration, count in (("struct pair s", 5), ("int t[3]", 3)):
            values = ", ".join(self.expression(names) for _ in range(count))
            self.lines.append(f"{declaration} = {{{values}}};")
        names += ["s.a", "s.b", "s.c", "s.d", "s.e", "t[0]", "t[1]", "t[2]"]
        self.step(names)
        for opening in self.draw.sample(["for (int i = 0; i < 3; i++) {", "{",
                                         f"if (((U){names[0]} ^ seed) & 4) {{"], 3):
            # Without code of another line between them, unrolled copies share one row.
            self.lines += [opening, "seed += 1;"]
            self.step(names)
            self.lines.append("}")
        if number:
            arguments = ", ".join(self.expression(names) for _ in range(3))
            self.lines.append(f"{names[3]} = f{self.draw.randrange(number)}({arguments});")
        self.step(names)
        self.lines += [f"return {self.expression(names)};", "}"]

    def build(self, how, folder):
        (folder / "main.c").write_text("\n".join(self.lines) + "\n")
        sh(*how.split(), "-w", "main.c", "-o", "prog", cwd=folder)

    def number(self, name, printed):
        return printed - 2**64 if printed >= 2**63 and name not in self.unsigned_longs else printed


def build(seed, how):
    return made_once(f"generated {seed} {how}", lambda out: Program(seed).build(how, out)) / "prog"


@functools.cache
def whose_fault(path, line, name):
    """The compiler's, if the line's sites are read as their addresses are, and as gdb does."""
    sites = listing("resolve", path, f"main.c:{line} {name}")
    addresses = [site["address"] for site in sites]
    by_address = listing("resolve", path, *(f"{address:#x} {name}" for address in addresses))
    if [site["variables"] for site in sites] != [site["variables"] for site in by_address]:
        return DIFFERENT
    with tempfile.TemporaryDirectory() as folder:
        outcomes = outcomes_at(Subject([path], path, folder), addresses)
    verdicts = {outcome[0] for key, outcome in outcomes.items() if key[1] == name}
    return COMPILER if EQUAL in verdicts and DIFFERENT not in verdicts else DIFFERENT


def line_hits(path, probes, *options):
    with tempfile.NamedTemporaryFile("r") as output:
        symtap("trace", "--json", "-o", output.name, *options, *probes, "--", path)
        return [{key: hit[key] for key in ("probe", "values", "unavailable")}
                for hit in parse_lines(output.read())[:-1]]


def against_itself(seed, how):
    """Every hit of every line that prints, in order, against what the line prints."""
    program, path, tally = Program(seed), build(seed, how), Tally()
    printed = [[int(word) for word in line.split()] for line in sh(path).splitlines()]
    lines = sorted({row[0] for row in printed})
    probes = [f"main.c:{line} {', '.join(program.probes[line])}" for line in lines]
    hits, unmoved = (line_hits(path, probes, *placing) for placing in ((), ("--exact",)))
    assert hits == unmoved, f"{path}: moving sites changed a hit or a value"
    tally.counts["sites"] = len(lines)
    for number, line in enumerate(lines):
        rows = [row[1:] for row in printed if row[0] == line]
        own = [hit for hit in hits if hit["probe"] == number]
        if len(own) != len(rows):
            tally.counts[DIFFERENT] += 1
            tally.notes.append((DIFFERENT, f"{path} main.c:{line}: runs {len(rows)} times, "
                                           f"symtap has {len(own)} hits"))
            continue
        for row, hit in zip(rows, own):
            for name, value in zip(program.probes[line], row):
                expected, shown = program.number(name, value), hit["values"][name]
                verdict = (NEITHER if shown is None else EQUAL if shown == expected
                           else whose_fault(path, line, name))
                tally.counts[verdict] += 1
                if verdict != EQUAL:
                    tally.notes.append((verdict, f"{path} main.c:{line} {name}: printed {expected},"
                                                 f" symtap {hit['unavailable'].get(name, shown)}"))
    return tally
