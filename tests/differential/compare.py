"""Compares gdb's tree of a value with symtap's JSON, leaf by leaf."""
import math
import re
import struct

EQUAL, DIFFERENT, UNSTABLE = "equal", "different", "unstable"
ONLY_GDB, VECTOR, ONLY_SYMTAP = "only gdb", "vector register", "only symtap"
NEITHER, APART, SETTLED = "neither", "not compared", "settled"
WITHHELD, COMPILER = "withheld", "wrong in DWARF"
# Parts of symtap's reasons where what gdb reads is not known to be the variable.
HOLDS_NOTHING = re.compile("frame is not in place|not initialized here|holds something else"
                           "|its address in place of its value|does not give the width or sign"
                           "|callers need not pass it|not from where on that holds"
                           "|may be an older value")
NO_STRING = re.compile(r"null pointer|unreadable memory at (0x[0-9a-f]+)")
ADDRESS = re.compile(r"0x[0-9a-f]+$")


def same_text(data, shown):
    return shown == data.decode(errors="backslashreplace")


def same_float(number, size, shown):
    shown = float(shown)
    if size == 4 and math.isfinite(shown):
        shown = struct.unpack("f", struct.pack("f", shown))[0]
    return shown == number or (math.isnan(shown) and math.isnan(number))


def same_word(value, shown):
    """Go's scheduler decides which block of its heap a stack gets, so only the offset counts."""
    if isinstance(shown, int) and value >> 32 == shown >> 32 == 0xc0:
        return (value - shown) % 2048 == 0
    return shown == value


def same_leaf(tree, shown):
    kind, value = tree[:2]
    if kind == "int":
        if isinstance(shown, bool):
            return shown == bool(value)
        return same_word(value, shown)
    if kind == "float":
        return same_float(value, tree[2], shown)
    if kind == "enum":
        # gdb calls an enum unsigned if it names no negative value, whatever its declared type.
        return shown in (value, *tree[2]) or (isinstance(shown, int) and shown + 2**32 == value)
    if kind in ("pointer", "reference"):
        if ADDRESS.match(str(shown)) and same_word(value, int(shown, 16)):
            return True
        return kind == "pointer" and bool(tree[2]) and same_text(
            bytes.fromhex(tree[2]).split(b"\0")[0], shown)
    data = bytes.fromhex(value)
    if isinstance(shown, list):
        return [item & 255 for item in shown] == list(data[:32])
    return same_text(data.split(b"\0")[0] if kind == "chars" else data, shown)


def parts(tree, shown):
    """Pairs the members or elements up; None if the two are not of one shape."""
    if tree[0] == "array":
        if shown is None:
            shown = [None] * len(tree[1])
        if isinstance(shown, list) and len(shown) == len(tree[1]):
            return [(f"[{index}]", *pair) for index, pair in enumerate(zip(tree[1], shown))]
        return None
    if isinstance(shown, list):  # a Rust tuple
        shown = {f"__{index}": item for index, item in enumerate(shown)}
    elif list(tree[1]) == ["__0"] and not (isinstance(shown, dict) and "__0" in shown):
        shown = {"__0": shown}
    elif isinstance(shown, str) and tree[1].get(shown) == ["struct", {}]:  # a bare Rust variant
        return [("", ["enum", None, [shown]], shown)]
    if shown is None or isinstance(shown, dict):
        return [(f".{name}", part, (shown or {}).get(name)) for name, part in tree[1].items()]
    return None


def leaves(path, tree, shown, reasons):
    """Yields (path, verdict, gdb's value, symtap's value or reason)."""
    kind = tree[0]
    if kind == "special" or shown == "..." and kind in ("struct", "array", "chars", "bytes"):
        yield path, APART, tree, shown
    elif kind == "early":
        for where, verdict, *values in leaves(path, tree[1], shown, reasons):
            yield where, SETTLED if verdict == DIFFERENT else verdict, *values
    elif kind == "twice":  # gcc describes some parameters twice; gdb shows the first
        first, second = (list(leaves(path, each, shown, reasons)) for each in tree[1:])
        is_second = any(leaf[1] != EQUAL for leaf in first) and all(
            leaf[1] == EQUAL for leaf in second)
        yield from [(leaf[0], SETTLED, *leaf[2:]) for leaf in second] if is_second else first
    elif kind == "lost":
        yield path, NEITHER if is_empty(shown) else ONLY_SYMTAP, tree, shown
    elif kind == "reference" and not ADDRESS.match(str(shown)):
        yield from leaves(path, tree[2], shown, reasons)
    elif kind in ("struct", "array"):
        pairs = parts(tree, shown)
        if pairs is None:
            yield path, DIFFERENT, tree, shown
        for step, part, item in pairs or ():
            yield from leaves(path + step, part, item, reasons)
    elif shown is None:
        why = reason(path, reasons)
        # For a pointer to no string, the reason gives the pointer.
        if kind == "pointer" and tree[2] == "" and (told := NO_STRING.match(why)):
            yield path, EQUAL if int(told[1] or "0", 16) == tree[1] else DIFFERENT, tree, why
        # gdb makes up zeros for what lies after the last piece of a value.
        elif HOLDS_NOTHING.search(why) or (tree[1] == 0 and why.endswith("part of it is gone")):
            yield path, WITHHELD, tree, why
        else:
            yield path, VECTOR if "vector register" in why else ONLY_GDB, tree, why
    else:
        yield path, EQUAL if same_leaf(tree, shown) else DIFFERENT, tree, shown


def is_empty(shown):
    if isinstance(shown, (dict, list)):
        return all(map(is_empty, shown.values() if isinstance(shown, dict) else shown))
    return shown is None


def reason(path, reasons):
    while path not in reasons:
        shorter = re.sub(r"(\.[^.\[]*|\[\d+\])$", "", path)
        if shorter == path:
            return "not listed"
        path = shorter
    return reasons[path]


def compare(variables, hit):
    """{path: (verdict, gdb's value, symtap's)} for the variables of one stop."""
    found = {}
    for name in {**variables, **hit["values"]}:
        tree = variables.get(name, ["lost", "not listed"])
        for path, *rest in leaves(name, tree, hit["values"].get(name), hit["unavailable"]):
            found[path] = tuple(rest)
    return found
