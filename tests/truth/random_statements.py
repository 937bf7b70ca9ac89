"""Grows a tree of statements, rich in the shapes that optimizers move, merge and copy."""
from copy import copy
from dataclasses import dataclass, replace

from statement_trees import (TABLE_SIZE, TABLES, TOTAL, Arm, Assign, Binary, Call, Do, Element, For,
                             Function, If, Jump, Return, Switch, While)

LOCALS = ["x", "y"]


@dataclass(frozen=True)
class Context:
    """What may be written at one place in a function."""
    depth: int  # how many more blocks may nest
    loops: int = 0  # how many more loops may
    callees: tuple = ()
    variables: tuple = ("a", "b", *LOCALS)
    jumps: tuple = ()

    def nested(self, **changes):
        return replace(self, depth=self.depth - 1, **changes)

    def in_loop(self, counter, jumps=("break", "continue")):
        return self.nested(loops=self.loops - 1, variables=(*self.variables, counter), jumps=jumps)


class Grower:
    """The methods that make statements return lists of them."""

    def __init__(self, rng):
        self.rng, self.counters, self.recursive = rng, 0, set()
        # A call of it is an effect that no optimizer can drop.
        self.record = Function("record", "never", [
            Assign(TOTAL, Binary(Binary(TOTAL, "*", 31), "+", Binary("a", "^", "b"))),
            Return(TOTAL)])

    def new_counter(self):
        self.counters += 1
        return f"i{self.counters}"

    def element(self, context):
        index = Binary(self.rng.choice(context.variables), "&", TABLE_SIZE - 1)
        return Element(self.rng.choice(TABLES), index)

    def expression(self, context):
        first, second = self.rng.sample(context.variables, 2)
        right = self.rng.choice([second, self.rng.randint(1, 999), self.element(context),
                                 Binary(second, ">>", self.rng.randint(1, 9)),
                                 Binary(second, "*", self.rng.randrange(3, 99, 2))])
        return Binary(first, self.rng.choice("++-^"), right)

    def condition(self, context):
        first, second = self.rng.sample(context.variables, 2)
        return self.rng.choice([
            Binary(first, self.rng.choice("<>"), second),
            Binary(Binary(first, "&", 1 << self.rng.randrange(5)), "!=", 0),
            Binary(Binary(first, "%", self.rng.choice([3, 5, 7, 29])), "==", 1)])

    def assignment(self, context):
        target = self.rng.choice([*LOCALS, *LOCALS, TOTAL, self.element(context)])
        return [Assign(target, Binary(target, self.rng.choice("+^"), self.expression(context)))]

    def call(self, context):
        callee = self.rng.choice([self.record, *self.rng.sample(context.callees, 2)]
                                 if context.callees else [self.record])
        second = self.rng.choice([*context.variables, self.rng.randint(0, 9)])
        if callee in self.recursive:
            second = Binary(self.rng.choice(context.variables), "&", 3)
        target = None if callee is self.record else self.rng.choice(LOCALS)
        return [Call(target, callee, [self.expression(context), second])]

    def plain(self, context):
        return self.rng.choice([self.assignment, self.assignment, self.call])(context)

    def early_exit(self, context):
        if context.jumps and self.rng.random() < 0.8:
            leave = Jump(self.rng.choice(context.jumps))
        else:
            leave = Return(self.rng.choice([0, 1, "x", self.expression(context)]))
        before = self.plain(context) if self.rng.random() < 0.4 else []
        is_rare = Binary(Binary(self.expression(context), "%", self.rng.choice([5, 11])), "==", 0)
        return [If([Arm(is_rare, [*before, leave])])]

    def arms(self, guards, context):
        """They may all end alike, which invites the compiler to merge their tails."""
        tail = self.plain(context) if self.rng.random() < 0.35 else []
        return [Arm(guard, self.block(context, 1, 2) + [*map(copy, tail)]) for guard in guards]

    def branch(self, context):
        guards = [self.condition(context) for _ in range(self.rng.choice([1, 1, 1, 2, 3]))]
        if self.rng.random() < 0.6:
            guards.append(None)
        return [If(self.arms(guards, context.nested()))]

    def switch(self, context):
        """In Rust a break would leave the loop, and elsewhere the switch."""
        cases = self.rng.choice([2, 3, 6])
        jumps = tuple(jump for jump in context.jumps if jump != "break")
        inner = replace(context, depth=min(context.depth - 1, 1), loops=0, jumps=jumps)
        value = Binary(self.rng.choice(context.variables), "%", cases + 2)
        return [Switch(value, self.arms([*range(cases), None], inner))]

    def for_loop(self, context):
        counter = self.new_counter()
        limit = Binary(self.rng.choice("ab"), "%", self.rng.randint(3, 7))
        return [For(counter, limit, self.block(context.in_loop(counter), 1, 3))]

    def countdown(self, context, kind, jumps):
        counter = self.new_counter()
        start = Binary(Binary(self.rng.choice(context.variables), "&", 3), "+", int(kind is Do))
        body = [Assign(counter, Binary(counter, "-", 1)),
                *self.block(context.in_loop(counter, jumps), 1, 3)]
        return [Assign(counter, start, declares=True), kind(Binary(counter, ">", 0), body)]

    def while_loop(self, context):
        return self.countdown(context, While, ("break", "continue"))

    def do_loop(self, context):
        """Rust and Go have the test at the end of the body, where a continue would skip it."""
        return self.countdown(context, Do, ("break",))

    def unrollable_loop(self, context):
        counter = self.new_counter()
        body = self.block(replace(context.in_loop(counter), depth=0), 1, 2)
        return [For(counter, self.rng.randint(2, 4), body)]

    def vectorizable_loop(self, context):
        counter = self.new_counter()
        written, read = (Element(table, counter) for table in self.rng.sample(TABLES, 2))
        limit = self.rng.choice([16, 32, Binary(self.rng.choice("ab"), "%", 41)])
        body = [Assign(written, Binary(read, "+", self.rng.choice(["a", "b", counter]))),
                Assign("x", Binary("x", "+", read))]
        return [For(counter, limit, self.rng.sample(body, self.rng.randint(1, 2)))]

    def block(self, context, fewest, most):
        weights = {self.plain: 10}
        if context.depth > 0:
            weights |= {self.branch: 4, self.switch: 1, self.early_exit: 4 if context.jumps else 2}
        if context.depth > 0 and context.loops > 0:
            weights |= {self.for_loop: 2, self.while_loop: 1, self.do_loop: 1,
                        self.unrollable_loop: 1, self.vectorizable_loop: 1}
        makers = self.rng.choices(list(weights), list(weights.values()),
                                  k=self.rng.randint(fewest, most))
        return [statement for make in makers for statement in make(context)]

    def body(self, statements):
        return [Assign("x", Binary("a", "+", self.rng.randint(1, 99)), declares=True),
                Assign("y", Binary("b", "^", Binary("a", ">>", 3)), declares=True),
                *statements, Return(Binary("x", self.rng.choice("+^"), "y"))]

    def small_function(self, name):
        return Function(name, "wanted", self.body(self.block(Context(depth=1), 0, 2)))

    def recursive_function(self, name):
        """b is the depth that is left."""
        function = Function(name, "free")
        function.body = self.body([
            If([Arm(Binary("b", "==", 0), [Return("x")])]),
            *self.block(Context(depth=1), 0, 2),
            Call("x", function, ["y", Binary("b", "-", 1)]),
            *self.block(Context(depth=0), 0, 1)])
        self.recursive.add(function)
        return function

    def large_function(self, name, callees):
        context = Context(depth=3, loops=2, callees=tuple(callees))
        inlining = self.rng.choice(["never", "never", "never", "free"])
        return Function(name, inlining, self.body(self.block(context, 3, 5)))

    def driver(self, functions):
        """Calls each function in each of b turns. The arguments look random, and follow from a."""
        turn = []
        for function in functions:
            turn += [Assign("y", Binary(Binary("y", "*", 1664525), "+", 1013904223)),
                     Call("x", function, [Binary("y", ">>", 9), Binary("x", "^", "y")])]
        return Function("drive", "never", self.body([For("turn", "b", turn)]))


def grow(rng, size):
    """About `size` functions. Each follows those that it calls, and the last drives the rest."""
    grower = Grower(rng)
    callees = [grower.small_function(f"small{number}") for number in range(2 + size // 4)]
    callees += [grower.recursive_function(f"recursive{number}") for number in range(1 + size // 16)]
    large = [grower.large_function(f"large{number}", callees)
             for number in range(max(size - len(callees), 1))]
    return [grower.record, *callees, *large, grower.driver(large)]
