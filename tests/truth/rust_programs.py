"""Random programs in Rust: a library of functions with random signatures, and two callers each."""
from dataclasses import dataclass
from functools import partial

from harness import NEW_RUSTC
from model import WORDS, Check, Program, Source, Toolchain, Value, wrap
from rust_types import CHARACTERS, TEXTS, Fields, Integer, Pointer, Types, Words

ROUNDS = 3
CALLERS = 2

PRELUDE = f"""#![allow(warnings, overflowing_literals)]
use std::ptr::{{addr_of, addr_of_mut, read_volatile, write_volatile}};
pub static TEXTS: [&str; {len(TEXTS)}] = [{", ".join(f'"{text}"' for text in TEXTS)}];
pub static CHARACTERS: [char; {len(CHARACTERS)}] = [{", ".join(f"'{one}'" for one in CHARACTERS)}];
pub static mut WORDS: [u64; {WORDS}] = [0; {WORDS}];
pub static mut SINK: u64 = 0;
#[no_mangle] pub static mut truth_turn: u64 = 0;
pub static mut OPAQUE: fn() = || ();
pub struct Owner;
#[inline(always)] pub fn word(slot: usize) -> u64 {{
    unsafe {{ read_volatile(addr_of!(WORDS[slot])) }}
}}
#[inline(always)] pub fn same<T>(value: T) -> T {{ value }}
#[inline(always)] pub fn hidden<T: Copy>(value: T) -> T {{ unsafe {{ read_volatile(&value) }} }}
#[inline(never)] pub fn opaque() {{ unsafe {{ read_volatile(addr_of!(OPAQUE))() }} }}
#[inline(never)] pub fn first<T>(all: [T; 3], count: u64) -> Vec<T> {{
    let mut list = Vec::from(all);
    list.truncate(count as usize);
    list
}}
#[inline(never)] pub fn leak<T>(list: Vec<T>) -> &'static [T] {{ list.leak() }}
#[inline(never)] pub fn begin(turn: u64) {{
    for slot in 0..{WORDS} {{
        let mut mixed = (turn * {WORDS} + slot + 1).wrapping_mul(0x9e3779b97f4a7c15);
        mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
        mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d049bb133111eb);
        mixed ^= mixed >> 31;
        mixed = match mixed % 8 {{ 0 => mixed >> 58, 1 => !(mixed >> 58), _ => mixed }};
        unsafe {{ write_volatile(addr_of_mut!(WORDS[slot as usize]), mixed) }}
    }}
    unsafe {{ write_volatile(addr_of_mut!(truth_turn), turn) }}
}}

pub trait Sink {{ fn sink(&self); }}
macro_rules! sink {{
    ([$($generics:tt)*] $($name:ty),* => |$it:ident| $body:expr) => {{
        sink!(@each [$($generics)*] |$it| $body; $($name),*);
    }};
    (@each [$($generics:tt)*] |$it:ident| $body:expr; $name:ty $(, $rest:ty)*) => {{
        impl<$($generics)*> Sink for $name {{
            #[inline(always)] fn sink(&self) {{ let $it = self; $body; }}
        }}
        sink!(@each [$($generics)*] |$it| $body; $($rest),*);
    }};
    (@each [$($generics:tt)*] |$it:ident| $body:expr;) => {{}};
}}
sink!([] u8, i8, u16, i16, u32, i32, u64, i64, usize, bool, char =>
      |it| unsafe {{ write_volatile(addr_of_mut!(SINK), *it as u64) }});
sink!([] u128, i128 => |it| {{ (*it as u64).sink(); ((*it >> 64) as u64).sink() }});
sink!([] f32, f64 => |it| it.to_bits().sink());
sink!([] std::num::NonZeroU8, std::num::NonZeroU32, std::num::NonZeroU64, std::num::NonZeroU128 =>
      |it| it.get().sink());
sink!([] str, String => |it| it.as_bytes().sink());
sink!([T: Sink + ?Sized] &T, Box<T> => |it| (**it).sink());
sink!([T: Sink] [T], Vec<T> =>
      |it| {{ it.len().sink(); for element in it.iter() {{ element.sink() }} }});
sink!([T: Sink, const N: usize] [T; N] => |it| for element in it {{ element.sink() }});
sink!([T: Sink] Option<T> =>
      |it| match it {{ Some(x) => {{ 1u8.sink(); x.sink() }} None => 0u8.sink() }});
sink!([T: Sink, E: Sink] Result<T, E> =>
      |it| match it {{ Ok(x) => {{ 0u8.sink(); x.sink() }} Err(x) => {{ 1u8.sink(); x.sink() }} }});
sink!([] (), std::convert::Infallible => |it| ());
sink!([A: Sink] (A,) => |it| it.0.sink());
sink!([A: Sink, B: Sink] (A, B) => |it| {{ it.0.sink(); it.1.sink() }});
sink!([A: Sink, B: Sink, C: Sink] (A, B, C) => |it| {{ it.0.sink(); it.1.sink(); it.2.sink() }});
"""


@dataclass(frozen=True)
class Style:
    """How a function is declared and called. NAME stands for its name."""
    weight: float
    declaration: str
    point: str = "part::NAME"
    callee: str = "NAME"
    is_called: bool = True  # it is sure to stay a function
    is_public: bool = False  # its callers are in the other crate


CLOSURE = Style(1.5, "", "part::NAME::{closure#0}", "hidden(&NAME() as &dyn SIGNATURE)")
GENERIC = Style(2, "#[inline(never)] pub fn", is_public=True)
METHOD = Style(2, "#[inline(never)] fn", "part::Owner::NAME", "Owner::NAME")
STYLES = [
    Style(6, "#[inline(never)] fn"),
    Style(4, "#[inline(never)] pub fn", is_public=True),
    Style(1, "#[inline(never)] #[no_mangle] pub fn", is_public=True),
    Style(1, '#[inline(never)] #[no_mangle] pub extern "C" fn', is_public=True),
    Style(0.5, '#[inline(never)] extern "C" fn'),
    Style(1.5, "fn", is_called=False),
    Style(1.5, "#[inline(always)] pub fn", is_called=False, is_public=True),
    CLOSURE, GENERIC, METHOD,
]

# Integer arithmetic, which an optimizer may leave to DWARF: (in Rust, in Python).
OPERATIONS = [
    ("X.wrapping_add(77)", lambda x: x + 77),
    ("X.wrapping_mul(5).wrapping_sub(3)", lambda x: x * 5 - 3),
    ("!X", lambda x: ~x),
    ("X / 3", lambda x: abs(x) // 3 * (-1 if x < 0 else 1)),
    ("X >> 3", lambda x: x >> 3),
    ("X << 4", lambda x: x << 4),
    ("X & 0x70", lambda x: x & 0x70),
    ("X > 40", lambda x: int(x > 40)),
]


@dataclass
class Variable:
    name: str
    type: object
    truth: object  # of the turn
    uses: str  # the statements that read it
    is_used_whole: bool
    expression: str = ""  # that gives it its value
    is_constant: bool = False
    unread: tuple = ()  # the fields that no statement reads

    def value(self, turns, name=None, is_delivered=False):
        name = name or self.name
        paths = {path for turn in turns for path in paths_in(self.truth(turn), name)}
        prefixes = tuple(f"{name}.{key}." for key in self.unread)
        return Value(name, self.truth, is_delivered,
                     frozenset(path for path in paths if f"{path}.".startswith(prefixes)))


def paths_in(tree, path):
    yield path
    if isinstance(tree, (dict, list)):
        for key, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from paths_in(part, f"{path}.{key}")


class Function:
    styles = STYLES

    def __init__(self, rng, types, number, count):
        self.rng, self.types, self.name = rng, types, f"f{number}"
        self.style = rng.choices(self.styles, [style.weight for style in self.styles])[0]
        self.turns = [(round_ * count + number) * CALLERS + caller
                      for round_ in range(ROUNDS) for caller in range(CALLERS)]

        self.arguments = []  # for each parameter, the words that each caller makes it from
        arity = rng.choice([0, 1, 2, 2, 3, 3, 4, 5, 7, 9])
        self.parameters = [self.parameter(f"p{i}") for i in range(arity)]
        self.result = self.made_here("result", types.any()) if rng.random() < 0.9 else None

    def words(self):
        return Words(self.rng.randrange(WORDS), self.rng.random() < 0.12)

    def variable(self, name, made, truth):
        has_fields = isinstance(made, Fields) and self.style is not GENERIC
        uses = [made.sink(name, key) for key in made.keys] if has_fields else [f"{name}.sink();"]
        share = self.rng.choice([1, 1, 1, 0.5, 0])
        kept = [use for use in uses if self.rng.random() < share]
        unread = [key for key, use in zip(made.keys, uses) if use not in kept] if has_fields else []
        return Variable(name, made, truth, " ".join(kept), kept == uses, unread=tuple(unread))

    def parameter(self, name):
        made, first = self.types.parameter(), self.words()
        rows = [first, first if first.is_constant else self.words()]
        self.arguments.append(rows)
        variable = self.variable(name, made, lambda turn: made.truth(rows[turn % CALLERS], turn))
        variable.is_constant = first.is_constant
        return variable

    def made_here(self, name, made):
        words = self.words()
        variable = self.variable(name, made, partial(made.truth, words))
        variable.expression, variable.is_constant = made.make(words), words.is_constant
        return variable

    def local(self, name, inputs):
        made = self.types.any()
        integers = [variable for variable in inputs if isinstance(variable.type, Integer)]
        if not isinstance(made, Integer) or not integers or self.style is GENERIC:
            return self.made_here(name, made)

        source = self.rng.choice(integers)
        text, operation = self.rng.choice(OPERATIONS)

        def truth(turn):
            result = wrap(operation(source.truth(turn)), source.type.bits, source.type.is_signed)
            return wrap(result, made.bits, made.is_signed)
        variable = self.variable(name, made, truth)
        variable.expression = f"({text.replace('X', source.name)}) as {made.name}"
        return variable

    def opening(self):
        is_generic = self.style is GENERIC
        listed = ", ".join(f"{parameter.name}: {f'T{i}' if is_generic else parameter.type.name}"
                           for i, parameter in enumerate(self.parameters))
        result = self.result.type.name if self.result else "()"
        if self.style is CLOSURE:
            return (f"fn {self.name}() -> impl {self.signature} {{\n"
                    f"let captured = word(0); move |{listed}| -> {result} {{ captured.sink();")

        generics = ", ".join(f"T{i}: Sink" for i in range(len(self.parameters) * is_generic))
        owner = "impl Owner {\n" if self.style is METHOD else ""
        return f"{owner}{self.style.declaration} {self.name}<{generics}>({listed}) -> {result} {{"

    @property
    def signature(self):
        listed = ", ".join(parameter.type.name for parameter in self.parameters)
        return f"Fn({listed}) -> {self.result.type.name if self.result else '()'}"

    def write(self, source):
        """Returns its checks."""
        visible = list(self.parameters)
        source.add("", self.opening())
        for i in range(self.rng.randint(0, 4)):
            visible.append(self.local(f"l{i}", visible))
            source.add(f"    let l{i}: {visible[-1].type.name} = {visible[-1].expression};")

        points = [source.add("    opaque();"), source.add("    opaque();")]
        source.add(*(f"    {variable.uses}" for variable in visible if variable.uses))
        source.add(f"    {self.result.expression}" if self.result else "    0u8.sink();",
                   "}}" if self.style in (CLOSURE, METHOD) else "}")

        values = [variable.value(self.turns) for variable in visible]
        checks = [Check("local", point, "$vars", values, self.turns) for point in points]
        return checks + self.call_checks()

    def is_received(self, parameter):
        """An optimizer may drop what is constant or not used whole, and pass what a reference
        points to in its place."""
        return (self.style.is_called and parameter.is_used_whole and not parameter.is_constant
                and not (isinstance(parameter.type, Pointer) and parameter.type.form != "Box<T>"))

    def call_checks(self):
        point = self.style.point.replace("NAME", self.name)
        values = [Value(parameter.name, parameter.truth, self.is_received(parameter))
                  for parameter in self.parameters]
        checks = [Check("parameter", point, "$params", values, self.turns,
                        is_optional=not self.style.is_called)]
        if not self.style.is_called:
            return checks

        for parameter in self.rng.sample(self.parameters, min(2, len(self.parameters))):
            checks.append(Check("@entry", f"{point}%return", f"old=@entry({parameter.name})",
                                [Value("old", parameter.truth)], self.turns))
        if self.result:
            is_delivered = self.result.is_used_whole and not self.result.is_constant
            checks.append(Check("$return", f"{point}%return", "$return",
                                [Value("$return", self.result.truth, is_delivered)], self.turns))
        return checks

    def call(self, arguments):
        callee = self.style.callee.replace("NAME", self.name).replace("SIGNATURE", self.signature)
        return f"{callee}({arguments})"

    def write_callers(self, source):
        for caller in range(CALLERS):
            arguments = ", ".join(parameter.type.make(rows[caller])
                                  for parameter, rows in zip(self.parameters, self.arguments))
            source.add(f"pub fn call_{self.name}_{caller}() {{",
                       f"    let result = {self.call(arguments)};",
                       f"    {self.result.uses if self.result else ''}", "    opaque();", "}")


def write_program(rng, size, types, prelude, make_function):
    library = Source("part.rs", prelude)
    program = Source("prog.rs", "#![allow(warnings, overflowing_literals)]\nuse part::*;")
    checks, callers = [], []
    for number in range(size):
        function = make_function(rng, types, number, size)
        checks += function.write(library)
        function.write_callers(program if function.style.is_public else library)
        callers += [f"call_{function.name}_{caller}" for caller in range(CALLERS)]

    library.add(*types.definitions)
    program.add(f"static CALLERS: [fn(); {len(callers)}] = [{', '.join(callers)}];",
                "fn main() {", f"    for turn in 0..{ROUNDS * len(callers)} {{",
                "        begin(turn as u64);",
                f"        hidden(CALLERS[turn % {len(callers)}])();", "    }", "}")
    sources = {source.name: source.text for source in (library, program)}
    return Program(sources, "(unsigned long)truth_turn", checks)


def generate(rng, size, is_new):
    return write_program(rng, size, Types(rng, is_new), PRELUDE, Function)


def command(compiler, flags, sources):
    library, program = sources
    rustc = f"{compiler} --edition 2021 -g {' '.join(flags)}"
    return ["sh", "-c", f"{rustc} --crate-type rlib {library} && "
                        f"{rustc} --extern part=libpart.rlib {program}"]


def toolchain(name, compiler, is_new):
    return Toolchain(name, partial(generate, is_new=is_new), partial(command, compiler),
                     {"unoptimized": "", "optimized": "-O", "LTO": "-O -C lto -C codegen-units=1"})


TOOLCHAINS = [toolchain("Rust 1.63", "/usr/bin/rustc", is_new=False),
              toolchain("new Rust", NEW_RUSTC, is_new=True)]
