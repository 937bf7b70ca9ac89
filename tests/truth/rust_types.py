"""Random Rust types. Each writes an expression for a value of itself, and knows that value.

Both take their numbers from `Words`. A type with parts gives each part a different stretch of them.
Every type has the trait Sink, whose method uses all of a value and never takes its address.
"""
from dataclasses import dataclass, field, replace

from model import WORDS, Real, word, wrap

TEXTS = ["", "a", "tea", "héllo", "two words", "a somewhat longer text"]
CHARACTERS = "aZ0 é€𝄞"
LONGEST_SEQUENCE = 3


@dataclass(frozen=True)
class Words:
    """The program's table from one slot on, or constants that the optimizer can see."""
    first: int
    is_constant: bool = False

    def after(self, count):
        return replace(self, first=(self.first + count) % WORDS)

    def part(self, position):
        return replace(self, first=(self.first * 5 + 7 * position + 3) % WORDS)

    @property
    def text(self):
        return f"{word(0, self.first)}u64" if self.is_constant else f"word({self.first})"

    def value(self, turn):
        return word(0 if self.is_constant else turn, self.first)


@dataclass
class Integer:
    bits: int
    is_signed: bool

    @property
    def name(self):
        return f"{'i' if self.is_signed else 'u'}{self.bits}"

    def make(self, words):
        if self.bits == 128:
            high, low = words.after(1).text, words.text
            return f"((({high} as u128) << 64 | {low} as u128) as {self.name})"
        return f"({words.text} as {self.name})"

    def truth(self, words, turn):
        return wrap(words.after(1).value(turn) << 64 | words.value(turn), self.bits, self.is_signed)


@dataclass
class NonZero:
    """The library has wrapped the number in a second tuple since Rust 1.79."""
    bits: int
    is_wrapped_twice: bool

    @property
    def name(self):
        return f"std::num::NonZeroU{self.bits}"

    def make(self, words):
        shifted = f"({words.text} as u{self.bits} | 1) << {self.shift}"
        return f"unsafe {{ {self.name}::new_unchecked({shifted}) }}"

    @property
    def shift(self):
        return 64 if self.bits == 128 else 0

    def truth(self, words, turn):
        number = wrap((words.value(turn) | 1) << self.shift, self.bits, False)
        return [[number]] if self.is_wrapped_twice else [number]


@dataclass
class Float:
    bits: int

    @property
    def name(self):
        return f"f{self.bits}"

    def make(self, words):
        return f"({words.text} as i16 as {self.name} / 4.0)"

    def truth(self, words, turn):
        return Real(wrap(words.value(turn), 16, True) / 4, self.bits)


class Bool:
    name = "bool"

    def make(self, words):
        return f"({words.text} >> 3 & 1 == 1)"

    def truth(self, words, turn):
        return bool(words.value(turn) >> 3 & 1)


class Char:
    name = "char"

    def make(self, words):
        return f"CHARACTERS[({words.text} % {len(CHARACTERS)}) as usize]"

    def truth(self, words, turn):
        return ord(CHARACTERS[words.value(turn) % len(CHARACTERS)])


@dataclass
class Text:
    name: str  # &'static str, String or Box<str>

    def make(self, words):
        return f"<{self.name}>::from(TEXTS[({words.text} % {len(TEXTS)}) as usize])"

    def truth(self, words, turn):
        return TEXTS[words.value(turn) % len(TEXTS)]


@dataclass
class Pointer:
    """It is shown as what it points to."""
    FORMS = {"Box<T>": "Box::new(X)", "&'static T": "(&*Box::leak(Box::new(X)))", "&T": "&X"}
    form: str
    target: object

    @property
    def name(self):
        return self.form.replace("T", self.target.name)

    def make(self, words):
        return self.FORMS[self.form].replace("X", self.target.make(words))

    def truth(self, words, turn):
        return self.target.truth(words, turn)


@dataclass
class Array:
    element: object
    count: int

    @property
    def name(self):
        return f"[{self.element.name}; {self.count}]"

    def make(self, words):
        return f"[{', '.join(self.element.make(words.part(i)) for i in range(self.count))}]"

    def truth(self, words, turn):
        return [self.element.truth(words.part(i), turn) for i in range(self.count)]


@dataclass
class Sequence:
    """An array, cut to a length that varies."""
    FORMS = {"Vec<T>": "X", "&'static [T]": "leak(X)", "Box<[T]>": "X.into_boxed_slice()"}
    form: str
    element: object

    @property
    def name(self):
        return self.form.replace("T", self.element.name)

    def make(self, words):
        whole = Array(self.element, LONGEST_SEQUENCE).make(words)
        return self.FORMS[self.form].replace(
            "X", f"first({whole}, {words.text} % {LONGEST_SEQUENCE + 1})")

    def truth(self, words, turn):
        length = words.value(turn) % (LONGEST_SEQUENCE + 1)
        return Array(self.element, length).truth(words, turn)


@dataclass
class Fields:
    """A tuple, a struct, or a variant of an enum. `path` is what a value of it starts with."""
    path: str
    parts: list
    is_named: bool = False
    is_packed: bool = False

    @property
    def keys(self):
        return [f"m{i}" if self.is_named else str(i) for i in range(len(self.parts))]

    @property
    def name(self):
        return self.path or self.around(part.name for part in self.parts)

    def around(self, texts, prefix=""):
        if self.is_named:
            listed = ", ".join(f"{prefix}{key}: {text}" for key, text in zip(self.keys, texts))
            return f" {{ {listed} }}"
        return f"({''.join(f'{prefix}{text}, ' for text in texts)})"

    def make(self, words):
        made = self.around(part.make(words.part(i)) for i, part in enumerate(self.parts))
        return f"({self.path}{made})"

    def truth(self, words, turn):
        values = [part.truth(words.part(i), turn) for i, part in enumerate(self.parts)]
        return dict(zip(self.keys, values)) if self.is_named else values

    def sink(self, owner, key):
        """A field of a packed struct can't be borrowed, so it is copied."""
        return f"({{ {owner}.{key} }}).sink();" if self.is_packed else f"{owner}.{key}.sink();"


@dataclass
class Enum:
    name: str
    variants: list = field(default_factory=list)  # of Fields

    def make(self, words):
        arms = [variant.make(words) if variant.parts else variant.path for variant in self.variants]
        numbered = "".join(f"{i} => {arm}, " for i, arm in enumerate(arms[:-1]))
        chosen = f"match {words.text} % {len(arms)} {{ {numbered}_ => {arms[-1]} }}"
        return f"same::<{self.name}>({chosen})"

    def truth(self, words, turn):
        variant = self.variants[words.value(turn) % len(self.variants)]
        label, values = variant.path.split("::")[-1], variant.truth(words, turn)
        if not variant.parts:
            return label
        return {label: values[0] if not variant.is_named and len(values) == 1 else values}


class Types:
    """Makes types up, and collects the definitions that they need."""

    def __init__(self, rng, is_new):
        self.rng, self.is_new = rng, is_new
        self.definitions, self.count = [], 0

    def fresh(self, letter):
        self.count += 1
        return f"{letter}{self.count}"

    def choose(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def integer(self):
        return Integer(self.choose({8: 3, 16: 2, 32: 4, 64: 5, 128: 1}), self.rng.random() < 0.5)

    def number(self):
        """All of these are Copy."""
        return self.choose({self.integer: 12, Bool: 2, Char: 1,
                            lambda: Float(self.rng.choice([32, 64])): 1.5})()

    def leaf(self):
        return self.choose({
            self.number: 14, self.plain_enum: 1.5, lambda: Fields("", []): 0.5,
            lambda: NonZero(self.rng.choice([8, 32, 64, 128]), self.is_new): 1,
            lambda: Text(self.choose({"&'static str": 3, "String": 3, "Box<str>": 1})): 3,
        })()

    def any(self, depth=2):
        if depth == 0 or self.rng.random() < (0.35 if depth == 2 else 0.7):
            return self.leaf()
        return self.choose({self.struct: 5, self.tuple: 2, self.option: 3, self.result: 3,
                            self.enum: 3, self.array: 1, self.sequence: 2,
                            self.pointer: 1.5})(depth - 1)

    def parameter(self):
        return Pointer("&T", self.any()) if self.rng.random() < 0.1 else self.any()

    def several(self, depth, counts):
        return [self.any(depth) for _ in range(self.rng.choice(counts))]

    def pointer(self, depth):
        return Pointer(self.rng.choice(["Box<T>", "&'static T"]), self.any(depth))

    def array(self, depth):
        return Array(self.any(depth), self.rng.randint(1, 4))

    def sequence(self, depth):
        return Sequence(self.rng.choice(list(Sequence.FORMS)), self.any(depth))

    def tuple(self, depth):
        return Fields("", self.several(depth, [1, 2, 2, 2, 3]))

    def option(self, depth):
        inner = self.any(depth)
        return Enum(f"Option<{inner.name}>", [Fields("None", []), Fields("Some", [inner])])

    def result(self, depth):
        good, bad = self.any(depth), self.any(depth)
        if self.rng.random() < 0.1:
            return Enum(f"Result<{good.name}, std::convert::Infallible>", [Fields("Ok", [good])])
        return Enum(f"Result<{good.name}, {bad.name}>",
                    [Fields("Ok", [good]), Fields("Err", [bad])])

    def implement(self, name, body):
        self.definitions.append(
            f"impl Sink for {name} {{ #[inline(always)] fn sink(&self) {{ {body} }} }}")

    def struct(self, depth):
        representation = self.choose(
            {"": 6, "C": 3, "packed": 1, "C, packed(2)": 0.5, "align(16)": 0.3})
        is_packed = "packed" in representation
        count = self.rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 5])
        parts = [self.number() if is_packed else self.any(depth) for _ in range(count)]
        made = Fields(self.fresh("S"), parts, not parts or self.rng.random() < 0.6, is_packed)

        self.definitions.append(
            f"{f'#[repr({representation})] ' if representation else ''}pub struct {made.name}"
            f"{made.around((part.name for part in parts), 'pub ')}{'' if made.is_named else ';'}")
        self.implement(made.name, " ".join(made.sink("self", key) for key in made.keys))
        return made

    def plain_enum(self):
        representation = self.rng.choice(["", "", "C", "u8", "i8", "i16", "u32", "i64"])
        lowest = 0 if representation.startswith("u") else -100
        tags = self.rng.choice([range(3), range(2), self.rng.sample(range(lowest, 100), 4)])
        name = self.fresh("E")

        self.definitions.append(
            f"{f'#[repr({representation})] ' if representation else ''}#[derive(Clone, Copy)] "
            f"pub enum {name} {{ {', '.join(f'V{i} = {tag}' for i, tag in enumerate(tags))} }}")
        self.implement(name, "(*self as i64).sink()")
        return Enum(name, [Fields(f"{name}::V{i}", []) for i in range(len(tags))])

    def enum(self, depth):
        """Before Rust 1.66 a variant with fields can't be given a tag."""
        name = self.fresh("E")
        representation = self.rng.choice(["", "", "", "C", "u8", "i8", "i32"])
        variants = [Fields(f"{name}::V{i}", self.several(depth, [0, 1, 1, 2] if i else [1, 1, 2]),
                           self.rng.random() < 0.3)
                    for i in range(self.rng.choice([1, 2, 2, 3, 4]))]
        has_tags = self.is_new and representation.startswith("i")
        tags = [f" = {tag}" if has_tags else ""
                for tag in self.rng.sample(range(-128, 100), len(variants))]

        declared, arms = [], []
        for i, variant in enumerate(variants):
            fields = variant.around(part.name for part in variant.parts) if variant.parts else ""
            names = [f"x{position}" for position in range(len(variant.parts))]
            declared.append(f"V{i}{fields}{tags[i]}")
            arms.append(f"{variant.path}{variant.around(names) if names else ''} => "
                        f"{{ {i}u8.sink(); {' '.join(f'{bound}.sink();' for bound in names)} }}")
        self.definitions.append(f"{f'#[repr({representation})] ' if representation else ''}"
                                f"pub enum {name} {{ {', '.join(declared)} }}")
        self.implement(name, f"match self {{ {' '.join(arms)} }}")
        return Enum(name, variants)
