"""Random well-typed expressions, spelled for symtap and for the C compiler.

They read the `struct data` of expression_programs.py, and stay inside its arrays. The spellings
differ only where the languages do: & binds tighter in symtap, and strings compare with ==.
"""
from dataclasses import dataclass

# How tightly each kind of expression binds in symtap.
(CHOICE, OR, AND, BIT_OR, BIT_XOR, EQUALITY, ORDER, BIT_AND, SHIFT, SUM, PRODUCT, PREFIX,
 POSTFIX) = range(13)
LEVELS = {"||": OR, "&&": AND, "|": BIT_OR, "^": BIT_XOR, "==": EQUALITY, "!=": EQUALITY,
          "<": ORDER, "<=": ORDER, ">": ORDER, ">=": ORDER, "&": BIT_AND, "<<": SHIFT, ">>": SHIFT,
          "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "%": PRODUCT}
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]

INTEGERS = {"c": "char", "sc": "signed char", "uc": "unsigned char", "s": "short",
            "us": "unsigned short", "i": "int", "u": "unsigned", "l": "long", "ul": "unsigned long",
            "ll": "long long", "ull": "unsigned long long", "b": "_Bool", "color": "enum color",
            "slope": "enum slope"}
BIT_FIELDS = {"u3": "unsigned", "i5": "int", "u31": "unsigned", "u32": "unsigned", "i32": "int",
              "c4": "char", "uc7": "unsigned char", "b1": "_Bool", "ul20": "unsigned long",
              "ul32": "unsigned long", "l32": "long", "color2": "enum color"}
# gcc computes with these in their own width, and clang in their type's. So they are cast first.
WIDE_BIT_FIELDS = {"ul40": "unsigned long", "l63": "long"}
ENUMERATORS = ["RED", "GREEN", "BLUE", "DOWN", "UP", "LOCAL"]
CASTS = [*INTEGERS.values(), "signed", "short int", "long unsigned int", "unsigned short int",
         "signed long long", "char unsigned", "const int", "bool", "int8_t", "uint8_t", "int16_t",
         "uint32_t", "int64_t", "size_t"]
# An array of each element type. Each has ELEMENTS of them.
ARRAYS = {"bytes": "unsigned char", "shorts": "short", "words": "unsigned", "longs": "long",
          "items": "struct item"}
ELEMENTS = 16

EDGES = [0, 1, 2, 7, 127, 128, 255, 256, 65535, 10**9, 2**31 - 1, 2**31, 2**32 - 1, 2**32,
         2**63 - 1, 2**63, 2**64 - 1]
SUFFIXES = ["", "", "", "", "u", "U", "l", "L", "ul", "LU", "ll", "LL", "ULL", "llu"]
ESCAPES = [r"\a", r"\b", r"\e", r"\f", r"\n", r"\r", r"\t", r"\v", r"\\", r"\'", r"\"", r"\?"]
REALS = ["0.0", "1.5", "-2.25", ".5", "3.", "1e2", "0x1.8p1", "0.1f", "-0.1F", "2.5L", "25e-2f"]
# Each row spells one string in several ways. The program uses the first.
TEXTS = [[r'"A\n"', r'"A\012"', r'"\101\12"', r'"\x41\xa"'], ['""'], ['"A"', r'"\x41"'],
         ['"é€"', r'"\u00e9\u20ac"', r'"\303\251\U000020ac"'], [r'"\a\b\f\v"', r'"\7\10\14\13"'],
         [r'"\0331"', r'"\e1"'], [r'"\xff?"', r'"\377\?"']]


@dataclass
class Tree:
    typed: str  # for symtap
    compiled: str
    level: int = POSTFIX
    is_truth: bool = False  # symtap shows it as true or false

    def within(self, level):
        """In parentheses, if it binds less tightly than that."""
        if self.level >= level:
            return self
        return Tree(f"({self.typed})", f"({self.compiled})", POSTFIX, self.is_truth)


def leaf(text, level=POSTFIX):
    return Tree(text, text, level)


def form(template, level, *parts):
    return Tree(template.format(*(part.typed for part in parts)),
                template.format(*(part.compiled for part in parts)), level)


def binary(left, sign, right):
    level = LEVELS[sign]
    tree = form(f"{{}} {sign} {{}}", level, left.within(level), right.within(level + 1))
    if sign == "&":
        tree.compiled = f"({tree.compiled})"
    tree.is_truth = level in (OR, AND, EQUALITY, ORDER)
    return tree


def prefixed(prefix, operand):
    space = " " if prefix in "+-" and operand.typed.startswith(prefix) else ""
    tree = form(prefix + space + "{}", PREFIX, operand.within(PREFIX))
    tree.is_truth = prefix == "!"
    return tree


class Trees:
    """Each method makes one kind of expression, at most `depth` operators deep."""

    def __init__(self, rng):
        self.rng = rng

    def number(self):
        rng = self.rng
        value = rng.choice([rng.choice(EDGES), rng.getrandbits(rng.choice([3, 8, 32, 64]))])
        digits = rng.choice(["{}", "{}", "0x{:x}", "0X{:X}", "0{:o}", "0b{:b}"])
        suffix = rng.choice(SUFFIXES)
        if digits == "{}" and value >= 2**63 and "u" not in suffix.lower():
            suffix += "u"  # C has no type for it otherwise
        return leaf(digits.format(value) + suffix)

    def character(self):
        byte = self.rng.choice([0, 9, 127, 128, 255, self.rng.getrandbits(8)])
        spellings = [f"\\{byte:o}", f"\\x{byte:x}", self.rng.choice(ESCAPES),
                     self.rng.choice('az0 ,"')]
        return leaf(f"'{self.rng.choice(spellings)}'")

    def member(self, name):
        return leaf(self.rng.choice(["data.", "p->", "(*p).", "p[0].", "p->self->"]) + name)

    def variable(self):
        name = self.rng.choice([*INTEGERS, *BIT_FIELDS, *WIDE_BIT_FIELDS])
        if name in WIDE_BIT_FIELDS:
            return prefixed(f"({WIDE_BIT_FIELDS[name]})", self.member(name))
        return leaf(name) if name in INTEGERS and self.rng.random() < 0.5 else self.member(name)

    def index(self, depth):
        """From 0 to 3, of any type."""
        return binary(self.integer(depth - 1), "&", leaf("3"))

    def pointer(self, array, depth):
        """To one of the elements 2 to 11."""
        middle = binary(self.member(array), "+", leaf("5"))
        index = self.index(depth)
        return self.rng.choice([
            binary(middle, "+", index), binary(middle, "-", index), binary(index, "+", middle),
            prefixed("&", form("{}[{}]", POSTFIX, middle.within(POSTFIX), index)),
            prefixed(f"({ARRAYS[array]} *)", prefixed("(void *)", binary(middle, "+", index)))])

    def element(self, depth):
        array = self.rng.choice(list(ARRAYS))
        pointer = self.pointer(array, depth)
        index = self.rng.choice([leaf("-2"), self.index(depth)])
        element = self.rng.choice([prefixed("*", pointer),
                                   form("{}[{}]", POSTFIX, pointer.within(POSTFIX), index)])
        if array != "items":
            return element
        name = self.rng.choice(["id", "tag", "bits"])
        return form("{}." + name, POSTFIX, element.within(POSTFIX))

    def cell(self, depth):
        row, column = self.index(depth), self.index(depth)
        return form("{}[{}][{}]", POSTFIX, self.member("grid"), row, column)

    def pointers(self, depth):
        array = self.rng.choice(list(ARRAYS))
        left, right = self.pointer(array, depth), self.pointer(array, depth)
        if self.rng.random() < 0.3:
            left, right = prefixed("(char *)", left), prefixed("(char *)", right)
        return binary(left, self.rng.choice(["-", "-", "-", *COMPARISONS]), right)

    def reals(self, _):
        kind = self.rng.choice(["f", "d"])
        other = self.rng.choice([self.member(kind + "2"), leaf(self.rng.choice(REALS), PREFIX),
                                 self.number()])
        one = self.rng.choice([self.member(kind)] * 4 + [leaf(self.rng.choice(REALS), PREFIX)])
        left, right = self.rng.sample([one, other], 2)
        return binary(left, self.rng.choice(COMPARISONS), right)

    def strings(self, _):
        text = self.member(self.rng.choice(["text", "label"]))
        literal, sign = self.rng.choice(self.rng.choice(TEXTS)), self.rng.choice(["==", "!="])
        compiled = f"strcmp({text.compiled}, {literal}) {sign} 0"
        return Tree(f"{text.typed} {sign} {literal}", compiled, EQUALITY, is_truth=True)

    def operation(self, depth):
        sign = self.rng.choice([*LEVELS, *"++--**&"])
        right = self.integer(depth - 1)
        if LEVELS[sign] == SHIFT:
            right = binary(right, "&", leaf("31"))
        if sign in "/%":
            # Neither 0 nor -1, at which a processor may trap.
            right = binary(binary(right, "|", leaf("2")), "&", leaf("-2", PREFIX))
        return binary(self.integer(depth - 1), sign, right)

    def choice(self, depth):
        condition, first, second = (self.integer(depth - 1) for _ in range(3))
        return form("{} ? {} : {}", CHOICE, condition.within(OR), first, second)

    def size(self, depth):
        # In symtap a comparison is a bool, as in C++, and a bit-field has a size.
        operand = binary(self.integer(depth - 1), "+", leaf("0"))
        return self.rng.choice([form("sizeof({})", PREFIX, operand),
                                leaf(f"sizeof({self.rng.choice(CASTS)})", PREFIX)])

    def unary(self, depth):
        prefix = self.rng.choice(["-", "!", "~", "+", f"({self.rng.choice(CASTS)})"])
        return prefixed(prefix, self.integer(depth - 1))

    def integer(self, depth):
        if depth <= 0 or self.rng.random() < 0.1:
            makers = [self.variable, self.number, self.character,
                      lambda: leaf(self.rng.choice(ENUMERATORS))]
            return self.rng.choices(makers, [10, 5, 2, 1])[0]()
        makers = [self.operation, self.unary, self.element, self.cell, self.pointers, self.reals,
                  self.strings, self.choice, self.size]
        return self.rng.choices(makers, [24, 10, 3, 1, 2, 2, 2, 2, 1])[0](depth)
