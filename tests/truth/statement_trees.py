"""Random programs as trees of statements, which every language can write.

Running a tree here counts its statements, so a compiled program needs no counters, and the
optimizer sees ordinary code. Every value is an unsigned 32-bit number.
"""
import operator
from collections import Counter, defaultdict
from dataclasses import dataclass, field

TABLES, TABLE_SIZE = ["left", "right"], 64
TOTAL = "total"  # the one global besides the tables
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod,
             "&": operator.and_, "|": operator.or_, "^": operator.xor, ">>": operator.rshift,
             "<": operator.lt, ">": operator.gt, "==": operator.eq, "!=": operator.ne}

# What is counted of a node: that control reached it, that a loop tested its condition, and that
# control left a loop by that test or an arm of a switch by its end.
REACHED, TESTED, FINISHED = "reached", "tested", "finished"

# Two statements that read the same are still counted apart.
node = dataclass(eq=False)


@node
class Binary:
    """An expression is one of these, an Element, a number, or the name of a variable."""
    left: object
    operator: str
    right: object


@node
class Element:
    table: str
    index: object


@node
class Function:
    """Its parameters are a and b, and nothing assigns to them."""
    name: str
    inlining: str  # "never", "wanted" or "free"
    body: list = field(default_factory=list)


@node
class Assign:
    target: object
    value: object
    declares: bool = False


@node
class Call:
    target: str | None
    function: Function
    arguments: list


@node
class Return:
    value: object


@node
class Jump:
    keyword: str  # "break" or "continue"


@node
class Arm:
    """`guard` is a condition in an If, and a number in a Switch. None is else, or default."""
    guard: object
    body: list


@node
class If:
    arms: list


@node
class Switch:
    value: object
    arms: list


@node
class For:
    """Counts from 0. The body does not change `limit`, which Rust reads only once."""
    counter: str
    limit: object
    body: list


@node
class While:
    condition: object
    body: list


@node
class Do:
    condition: object
    body: list


class Interpreter:
    """`runs` is by (node, what is counted). Running a statement gives the Jump or the Return that
    cut it short, or None."""

    def __init__(self):
        self.runs = Counter()
        self.globals = defaultdict(int)

    def place_of(self, variable, frame):
        if isinstance(variable, Element):
            return self.globals, (variable.table, self.evaluate(variable.index, frame))
        return self.globals if variable == TOTAL else frame, variable

    def evaluate(self, expression, frame):
        if isinstance(expression, int):
            return expression
        if isinstance(expression, Binary):
            left = self.evaluate(expression.left, frame)
            right = self.evaluate(expression.right, frame)
            return OPERATORS[expression.operator](left, right) & 0xffffffff
        scope, key = self.place_of(expression, frame)
        return scope[key]

    def call(self, function, a, b):
        self.runs[function, REACHED] += 1
        frame = {"a": a, "b": b}
        return self.evaluate(self.run_block(function.body, frame).value, frame)

    def run_block(self, statements, frame):
        for statement in statements:
            self.runs[statement, REACHED] += 1
            if leaving := self.run(statement, frame):
                return leaving
        return None

    def run(self, statement, frame):
        match statement:
            case Assign(target, value):
                scope, key = self.place_of(target, frame)
                scope[key] = self.evaluate(value, frame)
            case Call(target, function, arguments):
                result = self.call(function, *(self.evaluate(each, frame) for each in arguments))
                if target:
                    frame[target] = result
            case Return() | Jump():
                return statement
            case If():
                return self.run_if(statement, frame)
            case Switch():
                return self.run_switch(statement, frame)
            case For() | While() | Do():
                return self.run_loop(statement, frame)
        return None

    def run_if(self, statement, frame):
        for arm in statement.arms:
            self.runs[arm, REACHED] += 1
            if arm.guard is None or self.evaluate(arm.guard, frame):
                return self.run_block(arm.body, frame)
        return None

    def run_switch(self, switch, frame):
        value = self.evaluate(switch.value, frame)
        arm = next(arm for arm in switch.arms if arm.guard in (value, None))
        leaving = self.run_block(arm.body, frame)
        if not leaving:
            self.runs[arm, FINISHED] += 1
        return leaving

    def goes_on(self, loop, iteration, frame):
        if isinstance(loop, Do) and iteration == 0:
            return True
        self.runs[loop, TESTED] += 1
        if isinstance(loop, For):
            frame[loop.counter] = iteration
            return iteration < self.evaluate(loop.limit, frame)
        return self.evaluate(loop.condition, frame)

    def run_loop(self, loop, frame):
        iteration = 0
        while self.goes_on(loop, iteration, frame):
            match leaving := self.run_block(loop.body, frame):
                case Return():
                    return leaving
                case Jump("break"):
                    return None
            iteration += 1
        self.runs[loop, FINISHED] += 1
        return None
