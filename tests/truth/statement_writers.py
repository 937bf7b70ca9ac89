"""Writes a tree of statements in C, C++, Rust or Go, one statement a line."""
from model import Source
from statement_trees import (FINISHED, REACHED, TABLE_SIZE, TESTED, Assign, Binary, Call, Do,
                             Element, For, If, Jump, Return, Switch, While)


class Writer:
    """A language gives the patterns in capitals, and its own forms of a switch and of main.

    `counted` is {line: (node, what is counted)}. Labels and lone braces are not in it.
    `entries` is {line of a function's name: the function}.
    """
    END = ";"
    ALL_FUNCTIONS = None  # a glob, where asking by file does not find them all
    ELEMENT = "{table}[{index}]"
    IF = "if {} {{"

    def __init__(self, functions):
        self.source = Source(self.FILE, self.PRELUDE)
        self.counted, self.entries, self.depth = {}, {}, 0
        for function in functions:
            self.write_function(function)

    def line(self, text, node=None, event=REACHED):
        self.source.add("    " * self.depth + text)
        if node:
            self.counted[len(self.source.lines)] = node, event

    def inner_line(self, *arguments):
        self.depth += 1
        self.line(*arguments)
        self.depth -= 1

    def text(self, expression, is_operand=False):
        match expression:
            case Binary(left, operator, right):
                text = f"{self.text(left, True)} {operator} {self.text(right, True)}"
                return f"({text})" if is_operand else text
            case Element(table, index):
                return self.ELEMENT.format(table=table, index=self.text(index))
        return str(expression)

    def write_function(self, function):
        self.source.add("", self.HEADS[function.inlining] + self.FUNCTION.format(function.name))
        self.entries[len(self.source.lines)] = function
        self.write_block(function.body)
        self.line("}")

    def write_block(self, statements):
        self.depth += 1
        for statement in statements:
            self.write(statement)
        self.depth -= 1

    def write(self, statement):
        match statement:
            case If():
                self.write_if(statement)
            case Switch():
                self.write_switch(statement)
            case For(counter, limit):
                self.write_loop(self.FOR.format(i=counter, limit=self.text(limit, True)), statement)
            case While(condition):
                self.write_loop(self.WHILE.format(self.text(condition)), statement)
            case Do():
                self.write_do(statement)
            case _:
                self.line(self.simple(statement) + self.END, statement)

    def simple(self, statement):
        match statement:
            case Assign(target, value, declares):
                pattern = self.DECLARATION if declares else "{} = {}"
                return pattern.format(self.text(target), self.text(value))
            case Call(target, function, arguments):
                call = f"{function.name}({', '.join(map(self.text, arguments))})"
                return f"{target} = {call}" if target else call
            case Return(value):
                return f"return {self.text(value)}"
            case Jump(keyword):
                return keyword

    def write_if(self, statement):
        for arm in statement.arms:
            before = "" if arm is statement.arms[0] else "} else "
            if arm.guard is None:
                self.line(before + "{")
            else:
                self.line(before + self.IF.format(self.text(arm.guard)), arm)
            self.write_block(arm.body)
        self.line("}")

    def write_loop(self, head, loop):
        self.line(head, loop, TESTED)
        self.write_block(loop.body)
        self.line("}")

    def write_do(self, loop):
        """For a language that has no such loop."""
        self.line(self.ENDLESS)
        self.write_block(loop.body)
        self.depth += 1
        self.line(self.IF.format(f"!({self.text(loop.condition)})"), loop, TESTED)
        self.inner_line("break" + self.END, loop, FINISHED)
        self.line("}")
        self.depth -= 1
        self.line("}")


class C(Writer):
    FILE = "main.c"
    PRELUDE = f"#include <stdio.h>\n\nunsigned total, left[{TABLE_SIZE}], right[{TABLE_SIZE}];"
    HEADS = {"never": "__attribute__((noinline)) ", "wanted": "static inline ", "free": "static "}
    FUNCTION = "unsigned {}(unsigned a, unsigned b) {{"
    DECLARATION = "unsigned {} = {}"
    IF = "if ({}) {{"
    FOR = "for (unsigned {i} = 0; {i} < {limit}; {i}++) {{"
    WHILE = "while ({}) {{"

    def write_switch(self, switch):
        self.line(f"switch ({self.text(switch.value)}) {{", switch)
        for arm in switch.arms:
            self.line("default:" if arm.guard is None else f"case {arm.guard}:")
            self.write_block(arm.body)
            self.inner_line("break;", arm, FINISHED)
        self.line("}")

    def write_do(self, loop):
        self.line("do {")
        self.write_block(loop.body)
        self.line(f"}} while ({self.text(loop.condition)});", loop, TESTED)

    def sources(self):
        return {self.FILE: self.source.text + """
int main(int argc, char **argv) {
    unsigned result = drive(argc, argc);
    printf("%u\\n", result ^ total);
}
"""}


class Cxx(C):
    FILE = "main.cc"
    # Functions with vague linkage, each in a section of its own.
    HEADS = C.HEADS | {"wanted": "inline "}


class Rust(Writer):
    FILE = "part.rs"
    PRELUDE = "\n".join([
        "#![allow(warnings, arithmetic_overflow)]", "pub static mut total: u32 = 0;",
        f"pub static mut left: [u32; {TABLE_SIZE}] = [0; {TABLE_SIZE}];",
        f"pub static mut right: [u32; {TABLE_SIZE}] = [0; {TABLE_SIZE}];"])
    HEADS = {"never": "#[inline(never)]\npub ", "wanted": "#[inline]\n", "free": ""}
    FUNCTION = "unsafe fn {}(a: u32, b: u32) -> u32 {{"
    DECLARATION = "let mut {}: u32 = {}"
    ELEMENT = "{table}[({index}) as usize]"
    FOR = "for {i} in 0u32..{limit} {{"
    WHILE = "while {} {{"
    ENDLESS = "loop {"

    def write_switch(self, switch):
        self.line(f"match {self.text(switch.value)} {{", switch)
        self.depth += 1
        for arm in switch.arms:
            self.line(f"{'_' if arm.guard is None else arm.guard} => {{")
            self.write_block(arm.body)
            self.line("}")
        self.depth -= 1
        self.line("}")

    def sources(self):
        return {self.FILE: self.source.text, "prog.rs": """\
fn main() {
    let count = std::env::args().count() as u32;
    println!("{}", unsafe { part::drive(count, count) ^ part::total });
}
"""}


class Go(Writer):
    FILE = "main.go"
    PRELUDE = "\n".join(["package main", 'import "os"', 'import "strconv"', "var total uint32",
                         f"var left, right [{TABLE_SIZE}]uint32"])
    HEADS = {"never": "//go:noinline\n", "wanted": "", "free": ""}
    FUNCTION = "func {}(a, b uint32) uint32 {{"
    DECLARATION = "{} := {}"
    END = ""
    # Go 1.19 to 1.26 give no file for a function that is inlined everywhere.
    ALL_FUNCTIONS = "main.*"
    FOR = "for {i} := uint32(0); {i} < {limit}; {i}++ {{"
    WHILE = "for {} {{"
    ENDLESS = "for {"

    def write_switch(self, switch):
        self.line(f"switch {self.text(switch.value)} {{", switch)
        for arm in switch.arms:
            self.line("default:" if arm.guard is None else f"case {arm.guard}:")
            self.write_block(arm.body)
        self.line("}")

    def sources(self):
        return {self.FILE: self.source.text + """
func main() {
    result := drive(uint32(len(os.Args)), uint32(len(os.Args)))
    os.Stdout.WriteString(strconv.Itoa(int(result ^ total)))
}
"""}
