"""The commands that only read, judged by binutils, gdb and the source."""
import re

import pytest

from harness import (LIBC, PYTHON, build, build_id, file_offset, line_of, listing, sh,
                     symbol_addresses, symtap, trace)

SOURCE = """\
struct record { char tag; long total; short parts[3]; unsigned ready : 1; };
volatile int sink;
static inline __attribute__((always_inline)) void note(int mark)
{
    sink = mark;
}
int work(struct record *record, int step)
{
    int doubled = step * 2;

    sink = 1; sink = 2; sink = 3;
    note(doubled);
    note(record->tag);
    return doubled;
}
int main(void)
{
    return work(&(struct record){7}, 4) != 8;
}
"""
SITE_KEYS = {"path", "offset", "address", "function", "file", "line", "inlined_in", "attach_offset"}


@pytest.fixture(name="program", scope="module", params=["gcc -no-pie", "clang -pie -fpie"])
def compiled(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("listed")
    (folder / "listed.c").write_text(SOURCE)
    sh(*request.param.split(), "-g", "-o", folder / "prog", folder / "listed.c")
    return folder / "prog"


def line_with(text):
    return SOURCE[:SOURCE.index(text)].count("\n") + 1


def table_rows(program):
    """(line, column, address) of each row of the line table."""
    rows = re.findall(r"^(0x\w+) +(\d+) +(\d+) (?!.*end_sequence)",
                      sh("llvm-dwarfdump", "--debug-line", program), re.M)
    return [(int(line), int(column), int(address, 16)) for address, line, column in rows]


def test_funcs(program):
    found = {item["name"]: item for item in listing("funcs", program)}
    address = symbol_addresses(program)["work"]
    assert found["work"].items() >= {
        "address": address, "offset": file_offset(program, address), "inlined": 0,
        "file": str(program.with_name("listed.c")), "line": line_with("int work")}.items()
    assert found["note"].items() >= {
        "address": None, "offset": None, "inlined": 2, "line": line_with("void note")}.items()
    assert [item["name"] for item in listing("funcs", program, "w*k")] == ["work"]
    assert symtap("funcs", program, "work").out.split() == [
        "work", hex(found["work"]["offset"]), f"{found['work']['file']}:{line_with('int work')}"]


def test_files(program):
    assert [item["file"] for item in listing("files", program)] == [
        str(program.with_name("listed.c"))]


def test_lines_are_those_of_the_line_table(program):
    rows = {(line, address) for line, _, address in table_rows(program)}
    found = listing("lines", program, "listed.c")
    # A line that only makes an inlined call may have no row.
    unmarked = {item["line"] for item in found} ^ {line for line, _ in rows if line}
    assert all("note(" in SOURCE.splitlines()[line - 1] for line in unmarked)
    for line in (line_with("sink = mark"), line_with("sink = 1")):
        sites = [site for item in found if item["line"] == line for site in item["sites"]]
        assert len(sites) == (2 if line == line_with("sink = mark") else 1)
        for site in sites:
            assert (line, site["address"]) in rows
            assert site["offset"] == file_offset(program, site["address"])


def test_lines_of_a_range_stand_beside_their_text(program):
    first = line_with("int doubled")
    out = symtap("lines", program, f"listed.c:{first}-{first + 2}").out
    assert re.findall(r"^ +(\d+) +0x\w+ +(.*)", out, re.M) == [
        (str(line), SOURCE.splitlines()[line - 1].strip()) for line in (first, first + 2)]


def test_lines_marks_the_source_that_it_leaves_out(tmp_path):
    source = ["volatile int n;", "int main(void) {", "n = 1;", *["// far"] * 20, "n = 2;",
              "// near", "return 0; }"]
    (tmp_path / "gap.c").write_text("\n".join(source))
    sh("gcc", "-g", "gap.c", cwd=tmp_path)

    rows = symtap("lines", tmp_path / "a.out", "gap.c:3-26").out.splitlines()[1:]
    assert [re.sub(r"^ +(\d+ +0x\w+( \+\d)? +)?", "", row) for row in rows] == [
        "n = 1;", "... lines 4 to 23 are left out ...", "n = 2;", "// near", "return 0; }"]


def test_vars(program):
    [site] = listing("vars", program, f"listed.c:{line_with('return doubled')}")
    assert site.keys() >= SITE_KEYS
    assert [(item["name"], item["type"], item["kind"], item["readable"], "location" in item)
            for item in site["variables"]] == [
        ("record", "struct record *", "parameter", True, True),
        ("step", "int", "parameter", True, True), ("doubled", "int", "local", True, True)]


def test_vars_says_where_an_unreadable_variable_can_be_read():
    def length_at(line):
        [site] = listing("vars", PYTHON, f"listobject.c:{line}")
        return next(item for item in site["variables"] if item["name"] == "len")
    early = length_at(320)
    assert not early["readable"] and "optimized out" in early["reason"]
    assert length_at(early["nearest_line"])["readable"]


def test_resolve_gives_the_callers_of_inlined_code(program):
    sites = listing("resolve", program, "note")
    assert all(site.keys() >= SITE_KEYS and site["function"] == "note" for site in sites)
    assert [[(frame["function"], frame["line"]) for frame in site["inlined_in"]]
            for site in sites] == [[("work", line_with("note(doubled)"))],
                                   [("work", line_with("note(record"))]]


def test_nearest_moves_to_the_next_line_and_says_so(program):
    blank = line_with("sink = 1") - 1
    result = symtap("resolve", "--json", "--nearest", program, f"listed.c:{blank}")
    assert [site["line"] for site in result.objects] == [blank + 1]
    assert f"using line {blank + 1}" in result.err


def test_a_column_picks_one_statement_of_a_line(program):
    line = line_with("sink = 1")
    columns = [column for row_line, column, _ in table_rows(program) if row_line == line]
    result = trace(program, *(f"listed.c:{line}:{column} sink" for column in columns))
    assert [result.values(probe) for probe in range(3)] == [[(0,)], [(1,)], [(2,)]]
    error = symtap("resolve", program, f"listed.c:{line}:2", status=1).err
    assert ", ".join(map(str, columns)) in error


def test_type_agrees_with_gdb(program):
    [found] = listing("type", program, "struct record")
    out = sh("gdb", "-nx", "-batch", "-ex", "ptype /o struct record", program)
    wanted = re.findall(r"/\* +(\d+) +\| +(\d+) \*/.* (\w+)(?:\[\d+\])?;", out)
    assert [(item["offset"], item["size"], item["name"]) for item in found["members"][:3]] == [
        (int(offset), int(size), name) for offset, size, name in wanted]
    assert found["members"][3]["name"] == "ready"
    assert found["size"] == int(re.search(r"total size \(bytes\): +(\d+)", out)[1])


def test_disasm_has_objdumps_bytes_and_addr2lines_lines(program):
    found = listing("disasm", program, "work")
    wanted = re.findall(r"^ +(\w+):\t((?:\w\w )+)",
                        sh("objdump", "-w", "--disassemble=work", program), re.M)
    assert [(item["address"], item["bytes"]) for item in found] == [
        (int(address, 16), text.replace(" ", "")) for address, text in wanted]
    places = sh("addr2line", "-e", program, *(address for address, _ in wanted))
    assert [item["line"] for item in found] == [int(n) for n in re.findall(r":(\d+)", places)]


def test_disasm_marks_what_cannot_be_probed():
    program = build("refused-instructions")
    found = listing("disasm", program, "after_evex")
    assert [item["probeable"] for item in found] == [True, False, False, False, True, True]
    text = symtap("disasm", program, "bump").out
    assert re.search(r"lock .*can't be probed: .*lock prefix", text)


@pytest.mark.parametrize("name", ["prog-bfd", "prog-ibt", "prog-lld", "prog-mold"])
def test_listings_follow_the_linker(name):
    program = build("linkage", name)
    found = {item["name"]: item for item in listing("funcs", program)}
    assert "unused" not in found
    addresses = symbol_addresses(program)
    for function in ("main", "far_away", "twin_a"):
        assert found[function]["offset"] == file_offset(program, addresses[function])
    assert line_of("linkage", "dropped") not in [
        item["line"] for item in listing("lines", program, "main.c")]


def test_usdt_agrees_with_readelf():
    notes = re.findall(r"Provider: (\w+)\s+Name: (\w+)\s+Location: (\w+), Base: \w+, "
                       r"Semaphore: (\w+)\s+Arguments: ?(.*)", sh("readelf", "-n", PYTHON))
    assert notes
    assert sorted((item["provider"], item["name"], item["address"], item["offset"],
                   item["semaphore_offset"], [argument["operand"] for argument in item["args"]])
                  for item in listing("usdt", PYTHON)) == sorted(
        (provider, name, int(address, 16), file_offset(PYTHON, int(address, 16)),
         file_offset(PYTHON, int(semaphore, 16)), operands.split())
        for provider, name, address, semaphore, operands in notes)


def test_info_names_the_separate_debug_file():
    [found], identity = listing("info", "libc"), build_id(LIBC)
    assert (found["build_id"], found["architecture"]) == (identity, "x86-64")
    assert found["dwarf"] == f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug"


def test_an_index_is_built_once_and_changes_no_answer(program, tmp_path):
    env = {"SYMTAP_CACHE_DIR": str(tmp_path)}
    uncached = listing("funcs", "--no-cache", program, env=env)
    assert not list(tmp_path.iterdir())
    assert [listing("index", program, env=env)[0]["cached"] for _ in range(2)] == [False, True]
    assert listing("funcs", program, env=env) == uncached


REFUSED_SOURCE = """\
int counter;
void pause_here(void) {}
int main(int count, char **words)
{
    pause_here();
    __asm__("pushf; popf");
    pause_here();
    __asm__("lock incl counter(%rip)");
    return !words[count - 1];
}
"""


@pytest.fixture(name="refusing", scope="module")
def compiled_with_refusals(tmp_path_factory):
    """No site moves across a call or pushf. One that reads no memory moves across the lock."""
    folder = tmp_path_factory.mktemp("refusing")
    (folder / "refusing.c").write_text(REFUSED_SOURCE)
    sh("gcc", "-g", "-o", folder / "prog", folder / "refusing.c")
    return folder / "prog"


def test_vars_predicts_which_values_a_moved_site_can_read(refusing):
    for line, hazard in ((6, "pushf"), (8, "lock prefix"), (9, None)):
        [site] = listing("vars", refusing, f"refusing.c:{line}")
        count = site["variables"][0]
        traced = trace(refusing, f"refusing.c:{line} count", status=1 if hazard else 0)
        assert (count["name"], count["readable"]) == ("count", not hazard)
        if hazard:
            assert hazard in count["reason"] and hazard in traced.err
        else:
            assert traced.values() == [(1,)]


def test_lines_leaves_out_what_trace_refuses(refusing):
    fired = [line for line in range(4, 11)
             if trace(refusing, f"refusing.c:{line} 1", status=None).hits]
    assert fired == [4, 5, 7, 8, 9, 10]
    assert [item["line"] for item in listing("lines", refusing, "main")] == fired
    assert "pushf" in symtap("lines", refusing, "refusing.c:6", status=1).err


def test_thread_local_data_is_not_taken_for_data_in_arm64_code(tmp_path):
    """Each section starts with a `$d`, whose value is here an offset that also lies in `slide`."""
    (tmp_path / "lib.c").write_text("__thread char first[4096], second[4096];\n"
                                    'void slide(void) { __asm__(".rept 4096; nop; .endr"); }\n')
    library = tmp_path / "lib.so"
    sh("aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-fdata-sections", "-o", library,
       tmp_path / "lib.c")
    assert re.search(r"0+1000 +0 TLS .* \$d", sh("readelf", "-sW", library))
    wanted = re.findall(r"^ +(\w+):\t",
                        sh("aarch64-linux-gnu-objdump", "--disassemble=slide", library), re.M)
    assert [item["address"] for item in listing("disasm", library, "slide")
            if item["probeable"]] == [int(address, 16) for address in wanted]


def programs_in(text):
    """For each heading that `resolve -v` prints, the (name, operands) of its operations."""
    programs = []
    pattern = r"^((?:hidden )?program at .*)\n((?: +\d+  .*\n)*)"
    for heading, body in re.findall(pattern, text, re.M):
        rows = re.findall(r"^ +(\d+)  (\w+) *(.*)", body, re.M)
        assert [int(position) for position, _, _ in rows] == list(range(len(rows)))
        programs.append((heading, [(name, operands) for _, name, operands in rows]))
    return programs


def test_verbose_resolve_prints_the_program():
    # By the ABI, the first argument is in rdi, and `path` follows an enum and its padding.
    server = build("server", "gcc -O2 -g")
    probe = "handle req->path if req->items == 13"
    plain = symtap("resolve", "--exact", server, probe).out
    verbose = symtap("resolve", "--exact", "-v", server, probe).out
    assert verbose.startswith(plain) and not programs_in(plain)

    [(heading, operations)] = programs_in(verbose)
    offset = file_offset(server, symbol_addresses(server)["handle"])
    assert heading == f"program at {offset:#x} in handle, for '{probe}'"
    assert [name for name, _ in operations] == [
        "load", "sign_extend", "eq", "require", "load", "put_string"]
    assert operations[0][1].endswith(" = [rdi+16], 4 bytes")
    assert operations[2][1].endswith(", 13")

    cell = re.fullmatch(r"(c\d+) = \[rdi\+8\], 8 bytes", operations[4][1])[1]
    assert operations[5][1] == f"slot 1 (req->path) = [{cell}], at most 256 bytes"


def test_verbose_resolve_prints_jumps_and_hidden_sites(program):
    programs = programs_in(symtap("resolve", "-v", program, "note%span").out)
    saved = {operands.split(", ")[-1] for heading, operations in programs
             for name, operands in operations if name == "save" and heading.startswith("hidden")}
    reporting = [operations for heading, operations in programs if heading.startswith("program")]
    assert reporting
    for operations in reporting:
        recalled = {operands.split(" = ")[1] for name, operands in operations if name == "recall"}
        assert recalled and recalled <= saved

        # An end that has had a start jumps over the operation that counts those without one.
        position = operations.index(("count", "unpaired"))
        name, operands = operations[position - 1]
        assert name == "skip_unless" and operands.endswith(f", to {position + 1}")


def test_verbose_resolve_leaves_json_alone(program):
    arguments = ["resolve", "--json", program, "work step"]
    assert symtap(*arguments, "-v").out == symtap(*arguments).out
