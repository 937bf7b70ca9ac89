"""Runs `vars` over a file's functions, a glob at a time."""
import re
from collections import defaultdict

from findings import Broken, error_of, run

SITES_A_BATCH = 20000
# Reasons that a compiler's own output should never draw.
NOT_UNDERSTOOD = re.compile(
    "malformed|unknown operation|DWARF operation|too complex|damaged|nothing proves")


def site_count(functions):
    return sum(1 + function["inlined"] for function in functions)


def batches(functions, most=SITES_A_BATCH, prefix=""):
    """Yields globs with the functions that each is there for. Every function is in one."""
    by_letter = defaultdict(list)
    for function in functions:
        by_letter[re.match(r"\w?", function["name"][len(prefix):], re.A)[0]].append(function)
    # Names are not split past their first word: a glob also matches them without <...>.
    rest = by_letter.pop("", [])
    if whole := [function for function in rest if function["name"] == prefix]:
        yield prefix, whole
    if longer := [function for function in rest if function["name"] != prefix]:
        yield f"{prefix}[!0-9A-Za-z_]*", longer
    letters, members = "", []
    for letter, group in sorted(by_letter.items()):
        if site_count(group) > most:
            yield from batches(group, most, prefix + letter)
            continue
        if site_count(members + group) > most:
            yield f"{prefix}[{letters}]*", members
            letters, members = "", []
        letters, members = letters + letter, members + group
    if members:
        yield f"{prefix}[{letters}]*", members


def count_variables(site, findings):
    for variable in site["variables"]:
        reason = variable.get("reason") or "readable"
        where = f"{site['path']}: {variable['name']} at {site['address']:#x} {site['function']}"
        findings.count("Variables", reason, example=where)
        if NOT_UNDERSTOOD.search(reason):
            findings.fail(f"{where}: {reason}")


def sweep_batch(target, glob, functions, findings):
    result = run("vars", *target, glob)
    findings.count("vars", "batches")
    findings.count_warnings("Warnings of vars", result, glob)
    if result.status and "has no variables to list" in error_of(result):
        findings.count("vars", "functions in batches without DWARF", len(functions))
        return
    if result.status:
        raise Broken(f"vars {glob}: {result.err[-300:]}")
    names, addresses = set(), set()
    for site in result.objects:
        findings.count("vars", "sites")
        names.add(site["function"])
        addresses.add(site["address"])
        count_variables(site, findings)
    for function in functions:
        # Aliases share one site, which goes by one of their names.
        if function["name"] in names or function["address"] in addresses or function.get("ifunc"):
            findings.count("vars", "functions")
        else:
            findings.fail(f"vars {glob}: no site for {function}")


def sweep_variables(target, findings, most=SITES_A_BATCH):
    """`target` is a path and its options."""
    for glob, functions in batches(run("funcs", *target).objects, most):
        try:
            sweep_batch(target, glob, functions, findings)
        except Broken as trouble:
            findings.fail(str(trouble))
