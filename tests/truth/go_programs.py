"""Random programs in Go: functions, methods, closures and generics, each called from two places."""
from dataclasses import dataclass, replace
from functools import partial

import go_types
from go_types import ADDRESS, Integer, Types, Words
from harness import NEW_GO, UNPACKED
from model import WORDS, Check, Program, Satisfies, Source, Toolchain, Value, wrap

ROUNDS = 2
CALLERS = 2

PRELUDE = f"""package main

{go_types.PRELUDE}
var words [{WORDS}]uint64
var turn uint64
var escaped interface{{}}

//go:noinline
func opaque() {{ sink++ }}

//go:noinline
func begin() {{
    for slot := range words {{
        mixed := (turn*{WORDS} + uint64(slot) + 1) * 0x9e3779b97f4a7c15
        mixed = (mixed ^ mixed>>30) * 0xbf58476d1ce4e5b9
        mixed = (mixed ^ mixed>>27) * 0x94d049bb133111eb
        mixed ^= mixed >> 31
        switch mixed % 8 {{
        case 0:
            mixed >>= 58
        case 1:
            mixed = ^(mixed >> 58)
        }}
        words[slot] = mixed
    }}
}}
"""

# What a function is, and how often. A leaf calls nothing, so it has no check of its stack.
# An inlinable one is also called through a variable, and an ABI0 one has everything on the stack.
FORMS = {"plain": 8, "leaf": 2, "value method": 2, "pointer method": 2, "closure": 2, "generic": 2,
         "generic method": 1, "inlined": 3, "inlinable": 1, "ABI0": 1}

# Integer arithmetic: (in Go, in Python).
OPERATIONS = [
    ("X + 77", lambda x: x + 77),
    ("X*5 - 3", lambda x: x * 5 - 3),
    ("X * 10", lambda x: x * 10),
    ("^X", lambda x: ~x),
    ("X >> 3", lambda x: x >> 3),
    ("X & 0x70", lambda x: x & 0x70),
    ("X*0 + 9", lambda x: 9),
]

NOT_NULL = Satisfies(lambda seen: ADDRESS.test(seen) or int(seen, 16) >= 1 << 32, "an address")


@dataclass
class Variable:
    name: str
    type: object
    truth: object  # of the turn
    share_used: float = 1
    expression: str = ""  # that gives it its value
    type_name: str = ""  # in a signature

    @property
    def has_name(self):
        return self.name not in ("", "_")


class Function:
    def __init__(self, rng, types, number, count):
        self.rng, self.types, self.name = rng, types, f"f{number}"
        self.form = rng.choices(list(FORMS), list(FORMS.values()))[0]
        self.is_small = self.form in ("inlined", "inlinable")
        self.has_defer = not self.is_small and self.form != "leaf" and rng.random() < 0.25
        self.turns = [(round_ * count + number) * CALLERS + caller
                      for round_ in range(ROUNDS) for caller in range(CALLERS)]

        self.arguments = []  # for each parameter, the expression of each caller
        is_method = "method" in self.form
        self.receiver = self.parameter("self", self.receiver_type()) if is_method else None
        counts = [1, 2, 3] if self.is_small else [0, 1, 2, 2, 3, 3, 4, 5, 7, 9, 12]
        self.parameters = [self.parameter(f"p{i}", types.any()) for i in range(rng.choice(counts))]
        counts = [0, 1, 2, 3] if self.is_small else [0, 1, 1, 1, 2, 2, 3, 4, 7]
        self.results = [self.made_here(f"r{i}", types.any()) for i in range(rng.choice(counts))]
        self.captured = [self.made_here(f"c{i}", types.any())
                         for i in range(2 if self.form == "closure" else 0)]

        self.hide_names(self.parameters, share_unnamed=0.04)
        self.hide_names(self.results, share_unnamed=0.6)
        self.type_argument = self.choose_type_argument() if "generic" in self.form else None

    def receiver_type(self):
        return self.types.struct() if self.rng.random() < 0.8 else self.types.named_integer()

    def variable(self, name, made, truth, expression=""):
        share_used = self.rng.choice([1, 1, 1, 0.5, 0])
        return Variable(name, made, truth, share_used, expression, made.name)

    def parameter(self, name, made):
        rows = [Words(self.rng.randrange(WORDS)) for _ in range(CALLERS)]
        self.arguments.append([made.make(row) for row in rows])
        return self.variable(name, made, lambda turn: made.truth(rows[turn % CALLERS], turn))

    def made_here(self, name, made):
        words = Words(self.rng.randrange(WORDS))
        return self.variable(name, made, partial(made.truth, words), made.make(words))

    def hide_names(self, variables, share_unnamed):
        are_unnamed = self.rng.random() < share_unnamed
        for variable in variables:
            if are_unnamed or self.rng.random() < 0.04:
                variable.name = "" if are_unnamed else "_"

    def choose_type_argument(self):
        """The type parameter stands for the type of one parameter, which is then only passed on."""
        candidates = [one for one in self.parameters if not one.type.is_shown_by_name]
        if not candidates:
            return self.types.any()
        chosen = self.rng.choice(candidates)
        chosen.type_name = "T"
        return chosen.type

    def computed(self, name, made, inputs):
        """From an integer among `inputs`, or from new words."""
        integers = [variable for variable in inputs
                    if isinstance(variable.type, Integer) and variable.type_name != "T"]
        if not integers or not isinstance(made, Integer) or self.rng.random() < 0.3:
            return self.made_here(name, made)

        source = self.rng.choice(integers)
        text, operation = self.rng.choice(OPERATIONS)

        def truth(turn):
            result = wrap(operation(source.truth(turn)), source.type.bits, source.type.is_signed)
            return wrap(result, made.bits, made.is_signed)
        return self.variable(name, made, truth, f"{made.name}({text.replace('X', source.name)})")

    def uses(self, variable):
        if variable.type_name == "T":
            return [f"escaped = {variable.name}"] if variable.share_used else []
        return [use for use in variable.type.uses(variable.name)
                if self.rng.random() < variable.share_used]

    def signature(self):
        def listed(variables):
            return ", ".join(f"{variable.name} {variable.type_name}" for variable in variables)
        return f"({listed(self.parameters)}) ({listed(self.results)})"

    def write_head(self, source):
        """Returns the function's name as a point."""
        if self.form == "closure":
            source.add("//go:noinline", f"func {self.name}() func{self.signature()} {{",
                       *(f"    {kept.name} := {kept.expression}" for kept in self.captured),
                       f"    return func{self.signature()} {{")
            return f"main.{self.name}.func1"

        if self.form == "generic method":
            source.add(f"type g{self.name}[T any] {self.receiver.type.name}")
            self.receiver.share_used = 0
        source.add(*([] if self.is_small else ["//go:noinline"]),
                   *(["//go:cgo_unsafe_args"] if self.form == "ABI0" else []))
        own = self.receiver and self.receiver.type.name
        head, point = {
            "value method": (f"(self {own}) {self.name}", f"{own}.{self.name}"),
            "pointer method": (f"(self *{own}) {self.name}", f"(*{own}).{self.name}"),
            "generic": (f"{self.name}[T any]", f"{self.name}?go.shape*"),
            "generic method": (f"(self g{self.name}[T]) {self.name}",
                               f"g{self.name}?go.shape*.{self.name}"),
        }.get(self.form, (self.name, self.name))
        source.add(f"func {head}{self.signature()} {{")
        return f"main.{point}"

    def moment(self, source, visible):
        """A line at which all that is visible is read."""
        is_call = self.form != "leaf" and not self.is_small and self.rng.random() < 0.8
        point = source.add("    opaque()" if is_call else "    sink ^= turn")
        values = [Value(variable.name, variable.truth) for variable in visible.values()]
        return Check("local", point, "$vars", values, self.turns)

    def write_changes(self, source, visible):
        for old in list(visible.values()):
            if old.type_name == "T" or old in self.captured or self.rng.random() > 0.25:
                continue
            new = self.computed(old.name, old.type, list(visible.values()))
            visible[old.name] = replace(new, share_used=old.share_used)
            source.add(f"    {old.name} = {new.expression}")

    def write_escapes(self, source, variables):
        for variable in variables:
            if variable.has_name and not self.is_small and self.rng.random() < 0.08:
                source.add(f"    escaped = &{variable.name}")

    def write_body(self, source):
        """Returns the checks of its lines."""
        given = [*self.captured, *self.parameters]
        given += [self.receiver] if self.form == "value method" else []
        visible = {variable.name: variable for variable in given if variable.has_name}
        source.add(*(["    defer opaque()"] if self.has_defer else []),
                   *(f"    _ = {kept.name}" for kept in self.captured))
        for i in range(self.rng.randint(0, 1 if self.is_small else 4)):
            local = visible[f"l{i}"] = self.computed(f"l{i}", self.types.any(), visible.values())
            source.add(f"    {local.name} := {local.expression}; _ = {local.name}")
        if self.form != "leaf":
            self.write_escapes(source, [*visible.values(), *self.results])

        checks = [self.moment(source, visible)]
        self.write_changes(source, visible)
        checks.append(self.moment(source, visible))
        source.add(*(f"    {use}" for variable in visible.values() for use in self.uses(variable)))
        checks.append(self.moment(source, visible))

        source.add(f"    return {', '.join(result.expression for result in self.results)}",
                   "}}" if self.form == "closure" else "}")
        return checks

    def call_checks(self, point):
        is_called = self.form != "inlined"
        named = [parameter for parameter in self.parameters if parameter.has_name]
        values = [Value(parameter.name, parameter.truth, is_called) for parameter in named]
        if self.receiver:
            is_pointer = self.form == "pointer method"
            truth = (lambda _: NOT_NULL) if is_pointer else self.receiver.truth
            values.append(Value("self", truth, is_delivered=True))
        checks = [Check("parameter", point, "$params", values, self.turns)]
        if not is_called:
            return checks

        for parameter in self.rng.sample(named, min(2, len(named))):
            checks.append(Check("@entry", f"{point}%return", f"old=@entry({parameter.name})",
                                [Value("old", parameter.truth)], self.turns))
        if self.results:
            checks.append(Check("$return", f"{point}%return", "$return",
                                [Value("$return", self.returned, True)], self.turns))
        return checks

    def returned(self, turn):
        truths = [result.truth(turn) for result in self.results]
        return truths if len(truths) > 1 else truths[0]

    def callee(self):
        type_argument = self.type_argument and self.type_argument.name
        return {
            "value method": f"self.{self.name}",
            "pointer method": f"self.{self.name}",
            "generic method": f"g{self.name}[{type_argument}](self).{self.name}",
            "generic": f"{self.name}[{type_argument}]",
            "closure": f"{self.name}()",
            "inlinable": f"indirect_{self.name}",
        }.get(self.form, self.name)

    def write_caller(self, source, caller):
        arguments = [expressions[caller] for expressions in self.arguments]
        source.add(f"func call_{self.name}_{caller}() {{",
                   *([f"    self := {arguments.pop(0)}"] if self.receiver else []))
        taken = [replace(result, name=f"r{i}") for i, result in enumerate(self.results)]
        names = ", ".join(result.name for result in taken)
        source.add(f"    {names}{' := ' if taken else ''}{self.callee()}({', '.join(arguments)})",
                   *(f"    _ = {result.name}" for result in taken),
                   *(f"    {use}" for result in taken for use in self.uses(result)), "}")

    def write(self, source):
        """Returns its checks."""
        point = self.write_head(source)
        checks = self.write_body(source) + self.call_checks(point)
        if self.form == "inlinable":
            source.add(f"var indirect_{self.name} = {self.name}")
        for caller in range(CALLERS):
            self.write_caller(source, caller)
        return checks


def generate(rng, size):
    source, types, checks = Source("main.go", PRELUDE), Types(rng), []
    for number in range(size):
        checks += Function(rng, types, number, size).write(source)

    callers = [f"call_f{number}_{caller}" for number in range(size) for caller in range(CALLERS)]
    source.add(*types.definitions, f"var callers = []func(){{{', '.join(callers)}}}",
               "func main() {",
               f"    for turn = 0; turn < {ROUNDS * len(callers)}; turn++ {{",
               "        begin()", f"        callers[turn%{len(callers)}]()", "    }", "}")
    return Program({source.name: source.text}, "main.turn", checks, options=["--rich"])


def toolchain(name, go):
    """-std allows the pragma that asks for ABI0."""
    def command(flags, sources):
        return [go, "build", f"-gcflags={' '.join(['-std', *flags])}", "-o", "prog", *sources]

    return Toolchain(
        name, generate, command,
        {"unoptimized": "-N -l", "optimized": ""},
        {"CGO_ENABLED": "0", "GOTOOLCHAIN": "local", "GOROOT": "", "GOFLAGS": ""})


TOOLCHAINS = [
    toolchain("Go 1.19", "go"),
    toolchain("Go 1.23", UNPACKED / "go-1.23/bin/go"),
    toolchain("Go 1.26", NEW_GO),
]
