"""Indexes and lists one file, and if it has line tables, its lines and variables too."""
import os
import tempfile
from unittest.mock import patch

from batches import sweep_variables
from exports import compare_exports
from findings import Broken, error_of, run
from packaged import Description


def expect(condition, result, what):
    if not condition:
        raise Broken(f"{what}: status {result.status}: {result.err[-300:]}")


def listed(command, path, count, findings, *subject):
    """The rows of a listing that is known to have at least `count`, and none if that is 0."""
    result = run(command, path, *subject)
    rows = result.objects
    findings.count_warnings("Warnings of listings", result, path)
    expect(result.status == 0 and len(rows) >= count if count else " has no " in error_of(result),
           result, f"{command} gives {len(rows)} rows for {count}")
    return rows


def check_dwarf(path, functions, findings):
    if any(function.get("line") for function in functions):
        findings.count("Rows listed", "lines", len(listed("lines", path, 1, findings, "*")))
        sweep_variables([path], findings)


def check_file(path, findings, reads_dwarf):
    description = Description(path)
    indexed = run("index", path)
    if refusal := description.refusal():
        kind, words = refusal
        expect(indexed.status == 1 and words in error_of(indexed), indexed, f"not refused: {kind}")
        findings.count("ELF files", f"refused: {kind}", example=path)
        return
    expect(indexed.status == 0, indexed, "not indexed")
    [info] = listed("info", path, 1, findings)
    findings.count("ELF files", "indexed, " + ("with DWARF" if info["dwarf"] else "symbols only"))
    rows = {command: listed(command, path, count, findings) for command, count in (
        ("funcs", info["functions"]), ("files", info["files"]),
        ("usdt", description.marker_count()))}
    for command, found in rows.items():
        findings.count("Rows listed", command, len(found))
    compare_exports(path, description.exports(), rows["funcs"], findings)
    if reads_dwarf:
        check_dwarf(path, rows["funcs"], findings)


def sweep_file(path, findings, reads_dwarf=True):
    """With a cache of its own, since those of all files together would fill a disk."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, SYMTAP_CACHE_DIR=cache):
        try:
            check_file(path, findings, reads_dwarf)
        except Broken as trouble:
            findings.fail(f"{path}: {trouble}")
