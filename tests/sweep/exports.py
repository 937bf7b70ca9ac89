"""Each function that readelf says is exported: is it listed, and does its name lead there?"""
from collections import defaultdict

from findings import error_of, kind_of, run

BATCH = 2000
TABLE = "Exported functions"
EXPLAINED = ("can't be probed: ", "is an IFUNC, and ")


def is_listed(export, functions):
    """A mangled name is listed as its source spells it, so only `resolve` can check it."""
    return any((function["name"] == export.name or export.name.startswith(("_Z", "_R")))
               and (function.get("ifunc", False) or not export.is_ifunc) for function in functions)


def resolved(path, exports, findings):
    """Yields each export with its sites' offsets, and the error if there is one."""
    result = run("resolve", path, *(f'"{export.spelling}" $pid' for export in exports))
    if result.status and len(exports) > 1:
        half = len(exports) // 2
        yield from resolved(path, exports[:half], findings)
        yield from resolved(path, exports[half:], findings)
        return
    findings.count_warnings("Warnings about exported functions", result, path)
    offsets = defaultdict(list)
    for site in result.objects:
        offsets[site["probe"]].append(site["offset"])
    for position, export in enumerate(exports):
        yield export, offsets[position], error_of(result)


def verdict(export, offsets, error):
    """None for a disagreement."""
    if error:
        return f"refused: {kind_of(error)}" if any(why in error for why in EXPLAINED) else None
    if export.is_ifunc:
        return "an IFUNC, probed in what it chooses" if export.offset not in offsets else None
    if export.offset in offsets:
        return "probed at readelf's offset"
    if any(export.offset < offset < export.offset + export.size for offset in offsets):
        return "probed further in: after a prologue, or an instruction that the kernel refuses"
    return None


def compare_exports(path, exports, functions, findings):
    listed = defaultdict(list)
    for function in functions:
        listed[function["offset"]].append(function)
    for export in exports:
        if is_listed(export, listed[export.offset]):
            findings.count(TABLE, "listed at readelf's offset")
        else:
            findings.fail(f"{path}: funcs lacks {export}")
    for start in range(0, len(exports), BATCH):
        for export, offsets, error in resolved(path, exports[start:start + BATCH], findings):
            if row := verdict(export, offsets, error):
                findings.count(TABLE, row, example=f"{path} {export.spelling}")
            else:
                findings.fail(f"{path}: {export} resolves to {error or offsets}")
