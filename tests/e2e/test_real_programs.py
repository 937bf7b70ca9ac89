"""Debian's python3.11d and libc, judged by gdb and binutils."""
import os
import re
import shutil
import subprocess
import tempfile

import pytest

from harness import LIBC, PYTHON, file_offset, listing, parse_lines, sh, symtap, trace
from ordinary_user import NOBODY, symtap_as_nobody

SCRIPT = """
def squares(n):
    for i in range(n):
        yield i * i
try:
    {}["key"]
except KeyError as error:
    print(repr(error), sorted({str(n): n for n in squares(9)}.items()), 2 ** 200 / 3)
raise SystemExit(7)
"""


def gdb(*commands, program=(PYTHON,)):
    return sh("gdb", "-nx", "-batch", "-iex", "set auto-load off",
              *(word for command in commands for word in ("-ex", command)), "--args", *program)


def gdb_prints(place, form, values, program):
    """The words that gdb prints each time that the program passes the place."""
    out = gdb("set breakpoint pending on", "unset environment LINES", "unset environment COLUMNS",
              f'dprintf {place},"\\nhit {form}\\n",{values}', "run", program=program)
    return [line.split(" ", form.count(" ") + 1)[1:] for line in out.splitlines()
            if line.startswith("hit ")]


def test_funcs_lists_the_functions_that_nm_does():
    wanted = {name: int(address, 16) for address, name in
              re.findall(r"^(\w+) [Tt] (PyDict_\w+)$", sh("nm", PYTHON), re.M)}
    found = {item["name"]: item for item in listing("funcs", "python3.11d", "PyDict_*")
             if item["address"] is not None}
    assert "PyDict_SetItem" in wanted
    assert {name: item["address"] for name, item in found.items()} == wanted
    assert found["PyDict_SetItem"]["offset"] == file_offset(PYTHON, wanted["PyDict_SetItem"])
    declared = re.findall(r"^(\d+):\t.*?\b(PyDict_\w+)\(", gdb("info functions ^PyDict_"), re.M)
    assert {name: found[name]["line"] for name in wanted} == {
        name: int(line) for line, name in declared}


def test_lines_are_where_gdb_and_the_line_table_say():
    found = {item["line"]: item["sites"][0]["address"]
             for item in listing("lines", "python3.11d", "PyDict_SetItem")}
    out = gdb(*(f"info line dictobject.c:{line}" for line in range(min(found), max(found) + 1)))
    starts = {int(line): int(address, 16)
              for line, address in re.findall(r"Line (\d+) of \S+ starts at address (\w+)", out)}
    assert starts and starts.items() <= found.items()
    # gdb drops a line whose first instruction belongs to an inlined call.
    low, size = (int(number, 16) for number in
                 re.search(r"(\w+) (\w+) T PyDict_SetItem$", sh("nm", "-S", PYTHON), re.M).groups())
    rows = re.findall(r"^dictobject\.c +(\d+) +(0x\w+).* x$",
                      sh("readelf", "--debug-dump=decodedline", PYTHON), re.M)
    first_rows = {int(line): int(address, 16) for line, address in reversed(rows)
                  if low <= int(address, 16) < low + size}
    assert found == first_rows


def test_vars_works_for_an_ordinary_user():
    result = symtap_as_nobody("vars", "--json", "python3.11d", "listobject.c:322")
    assert (result.status, result.err) == (0, "")
    [site] = result.objects
    out = gdb("info line listobject.c:322", "info scope listobject.c:322")
    assert site["address"] == int(re.search(r"at address (\w+)", out)[1], 16)
    symbols = dict(re.findall(r"(?s)Symbol (\w+) is (.*?), length", out))
    found = {variable["name"]: variable for variable in site["variables"]}
    assert found.keys() == symbols.keys()
    for name in ("self", "newitem", "len"):
        ranges = re.findall(r"Range (\w+)-(\w+): a variable in \$(\w+)", symbols[name])
        assert [found[name]["location"]] == [
            register for low, high, register in ranges
            if int(low, 16) <= site["address"] < int(high, 16)]


def test_locals_of_python_agree_with_gdb():
    command = (PYTHON, "-S", "-c", "[].append(1.5)")
    wanted = gdb_prints("listobject.c:322", "%ld %s", "len,newitem->ob_type->tp_name", command)
    found = trace(PYTHON, "listobject.c:322 len, newitem->ob_type->tp_name",
                  args=command[1:]).values()
    assert (0, "float") in found
    assert found == [(int(length), name) for length, name in wanted]


def test_a_line_of_malloc_agrees_with_gdb(tmp_path):
    command = ("/bin/ls", tmp_path)
    wanted = gdb_prints("malloc.c:3315", "%lu", "bytes", command)
    found = trace(command[0], "-x", "libc", "malloc.c:3315 bytes", args=command[1:]).values()
    assert found
    assert found == [(int(size),) for size, in wanted]


def test_strlen_fires_once_a_call_in_the_chosen_implementation(tmp_path):
    (tmp_path / "main.c").write_text("""
        #include <string.h>
        int main(int argc, char **argv)
        {
            size_t sum = 0;
            while (--argc)
                sum += strlen(*++argv);
            return sum != 11;
        }""")
    sh("gcc", "-fno-builtin", "-o", tmp_path / "prog", tmp_path / "main.c")
    words = ["one", "", "and more"]
    result = trace(tmp_path / "prog", "-x", "libc", "strlen $arg1/s", "strlen%return", args=words)
    assert result.values(0) == [(word,) for word in words]
    assert result.values(1) == [(len(word),) for word in words]
    resolver = int(re.search(r"(\w+) i strlen@", sh("nm", "-D", LIBC))[1], 16)
    assert resolver not in [site["address"] for site in listing("resolve", "libc", "strlen")]


@pytest.mark.parametrize("probe, witness", [
    ("*", "builtin_sorted"), ("ceval.c:*", "_PyEval_EvalFrameDefault")])
def test_python_runs_unharmed_with_everything_probed(probe, witness, tmp_path):
    command = (PYTHON, "-S", "-c", SCRIPT)
    plain = sh("sh", "-c", '"$@"; echo $?', "sh", *command)
    assert plain.endswith("\n7\n")
    result = symtap("trace", "--count", "--json", "-o", tmp_path / "counts", probe, "--", *command,
                    status=None)
    assert f"{result.out}{result.status}\n" == plain
    *counts, summary = parse_lines((tmp_path / "counts").read_text())
    assert len(counts) > 1000
    assert witness in {item["function"] for item in counts}
    assert (summary["hits"], summary["lost"]) == (sum(item["count"] for item in counts), 0)


def test_a_mapped_file_that_cannot_be_opened_is_named():
    """Only root can reach a deleted file through its mapping."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        library = shutil.copy("/lib/x86_64-linux-gnu/libm.so.6", folder)
        with subprocess.Popen(["/bin/cat"], env={"LD_PRELOAD": library}, user=NOBODY, group=NOBODY,
                              extra_groups=[], cwd="/", stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, bufsize=0) as cat:
            cat.stdin.write(b"\n")
            assert cat.stdout.read(1) == b"\n"
            os.unlink(library)
            for_user = symtap_as_nobody("funcs", f"pid:{cat.pid}", "cosh")
            for_root = symtap("funcs", f"pid:{cat.pid}", "cosh")
    assert for_user.status == 1 and f"warning: {library} is left out" in for_user.err
    assert "cosh" in for_root.out and "left out" not in for_root.err
