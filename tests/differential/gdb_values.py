"""Runs inside gdb: turns a value into a tree of [kind, ...] lists for compare.py."""
import gdb

# symtap's default limits.
MAX_STRING, MAX_ARRAY, MAX_DEPTH = 256, 32, 4


def is_character(kind):
    kind = kind.strip_typedefs()
    return kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR) and kind.sizeof == 1


def memory(address, size):
    """As many of the bytes as can be read, in hex."""
    data = b""
    try:
        while len(data) < size:
            at = address + len(data)
            data += bytes(gdb.selected_inferior().read_memory(
                at, min(size - len(data), 4096 - at % 4096)))
    except (gdb.error, OverflowError):
        pass
    return data.hex()


def integer(value):
    if value.type.sizeof > 8:
        return int(value.format_string(format="d" if value.type.is_signed else "u"))
    return int(value)


def sequence(data, length, depth):
    if length < 0:
        return ["lost", "negative length"]
    if is_character(data.type.strip_typedefs().target()):
        text = memory(int(data), min(length, MAX_STRING))
        return ["bytes", text] if text or not length else ["lost", "unreadable memory"]
    return ["array", [describe(lambda: (data + index).dereference(), depth + 1)
                      for index in range(min(length, MAX_ARRAY))]]


def first_pointer(value):
    while value.type.strip_typedefs().code != gdb.TYPE_CODE_PTR:
        value = value[next(field for field in value.type.fields() if field.type.sizeof)]
    return value


def container(value, kind, depth):
    """A string, slice or vector through its data and length; None for other structs."""
    name, members = kind.name or "", [field.name for field in kind.fields()]
    for data, length in (("str", "len"), ("array", "len"), ("data_ptr", "length"),
                         ("_M_str", "_M_len")):
        if data in members and length in members and (
                name == "string" or name.startswith(("[]", "&", "std::basic_string_view"))):
            return sequence(value[data], int(value[length]), depth)
    if name.startswith("std::__cxx11::basic_string<char") and "_M_dataplus" in members:
        return sequence(value["_M_dataplus"]["_M_p"], int(value["_M_string_length"]), depth)
    if name.startswith("std::vector<") and name.endswith(">"):
        first, last = value["_M_impl"]["_M_start"], value["_M_impl"]["_M_finish"]
        return sequence(first, int(last - first), depth)
    if name == "alloc::string::String":
        return describe(lambda: value["vec"], depth)
    if name.startswith("alloc::vec::Vec<"):
        data = first_pointer(value["buf"]).cast(kind.template_argument(0).pointer())
        return sequence(data, int(value["len"]), depth)
    if name.startswith(("std::unique_ptr<", "std::shared_ptr<", "std::optional<")):
        return ["special"]
    return None


def members(value, kind, depth):
    found = {}
    for field in kind.fields():
        if not hasattr(field, "bitpos") or (field.artificial and not field.name):
            continue
        if field.artificial:  # the pointer to a class's virtual functions
            found[field.name] = ["special"]
        elif field.is_base_class or not field.name:
            inner = describe(lambda: value[field], depth)
            if inner[0] == "struct":
                found = {**inner[1], **found}
        else:
            found[field.name] = describe(lambda: value[field], depth + 1)
    return ["struct", found]


def tree(value, depth):
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return tree(value.referenced_value(), depth)
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ARRAY):
        if depth > MAX_DEPTH or (kind.code == gdb.TYPE_CODE_ARRAY and not kind.sizeof):
            return ["special"]
        if kind.code != gdb.TYPE_CODE_ARRAY:
            return container(value, kind, depth) or members(value, kind, depth)
        low, high = kind.range()
        count = min(high - low + 1, MAX_STRING if is_character(kind.target()) else MAX_ARRAY)
        items = [describe(lambda: value[low + index], depth + 1) for index in range(count)]
        if is_character(kind.target()) and items and all(item[0] == "int" for item in items):
            return ["chars", bytes(item[1] & 255 for item in items).hex()]
        return ["array", items]
    if value.is_optimized_out:
        return ["lost", "optimized out"]
    if kind.code == gdb.TYPE_CODE_PTR:
        if "synthetic pointer" in value.format_string(symbols=False, max_elements=1):
            return ["lost", "synthetic pointer"]
        if gdb.newest_frame().language() == "rust" and depth <= MAX_DEPTH:
            return ["reference", int(value), describe(value.dereference, depth + 1)]
        if is_character(kind.target()):
            return ["pointer", int(value), memory(int(value), MAX_STRING)]
        return ["pointer", int(value), None]
    if kind.code == gdb.TYPE_CODE_ENUM:
        return ["enum", int(value), [field.name.split("::")[-1] for field in kind.fields()
                                     if field.enumval == int(value)]]
    if kind.code == gdb.TYPE_CODE_FLT:
        return ["float", float(value), kind.sizeof]
    if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL):
        return ["int", integer(value)]
    return ["special"]


def describe(get, depth=0):
    try:
        return tree(get(), depth)
    except (gdb.error, OverflowError) as error:
        return ["lost", str(error)]
