"""Function pointers, flags, socket addresses, errno and #define constants."""
import errno
import json
import shutil

import pytest

from harness import LIBC, build, marks, sh, symtap, trace

DATA_BUILDS = ["gcc -O2 -g", "clang -O0 -gdwarf-4 -fno-pie -no-pie"]


def printed(result, kind):
    """What fixtures/c-data says that it has."""
    rows = [json.loads(line) for line in result.out.splitlines() if line.startswith("[")]
    return [value for name, value in rows if name == kind]


def trace_to_file(folder, program, *arguments):
    """The program's own output would break into the lines of a long trace."""
    output = folder / "hits"
    said = symtap("trace", "--json", "-o", output, *arguments, "--", program)
    said.out += output.read_text()
    return said


@pytest.mark.parametrize("how", DATA_BUILDS)
def test_views(how, tmp_path):
    at = marks("c-data")
    result = trace_to_file(
        tmp_path, build("c-data", how), "--rich",
        f"{at['dispatch']} command->run, *command, command->run/x, commands[0..2]",
        f"{at['dispatch']} command->id if command->run == twice || &power == command->run",
        f"{at['dispatch']} command->id if command->run == putchar || command->run == 0",
        f"{at['check']} *modes",
        f"{at['reach']} *address, *peer, address->sa_family",
        f"{at['ping']} four, *six, four.s_addr")

    functions = printed(result, "function")
    assert [hit[0] for hit in result.values(0)] == functions
    assert [hit[1]["run"] for hit in result.values(0)] == functions
    assert all(hit[2].startswith("0x") for hit in result.values(0))
    assert [command["run"] for command in result.values(0)[-1][3]] == functions[:2]
    assert (result.values(1), result.values(2)) == ([(0,), (2,)], [(3,), (5,)])

    assert [modes for modes, in result.values(3)] == [
        {"access": flags, "counted": 5, "pair": 3, "scattered": 3}
        for flags in printed(result, "flags")]

    *shown, netlink, abstract = result.values(4)
    assert [hit[0] for hit in shown] == [hit[1]["whole"] for hit in shown] == printed(
        result, "socket")
    for address, peer, family in shown:
        assert peer["cut"] == address if family == 2 else peer["cut"]["sa_family"] == family
    assert (netlink[0]["sa_family"], abstract[0]["sa_family"]) == (16, 1)
    assert result.values(5) == [("192.0.2.33", "2001:db8::7", 0x210200c0)]


def test_released_json_has_no_views(tmp_path):
    at = marks("c-data")
    result = trace_to_file(tmp_path, build("c-data", DATA_BUILDS[0]),
                           f"{at['dispatch']} command->run", f"{at['check']} modes->access",
                           f"{at['reach']} *address")
    assert all(run.startswith("0x") for run, in result.values(0))
    assert result.values(1)[2:4] == [("ALL",), (5,)]
    assert all("sa_family" in address for address, in result.values(2))
    assert "--rich" in result.err


def test_functions_of_cxx_and_a_variable_called_errno():
    result = trace(build("cxx-callbacks", "g++ -O2 -g"), "--rich", "shop::apply pointer, reference",
                   "shop::apply errno if pointer == Till::round")
    assert result.values(0) == [("shop::twice", "shop::Till::round"),
                                ("shop::Till::round", "shop::twice")]
    assert result.values(1) == [(21,)]


def test_functions_of_rust():
    result = trace(build("rust-callbacks", "rustc -g"), "--rich", "main::apply pointer",
                   "main::apply optional.Some.0 if pointer != twice")
    assert result.values(0) == [("main::twice",), ("main::Till::round",)]
    assert result.values(1) == [("main::twice",)]


def test_a_function_is_no_variable():
    assert "no variable 'twice'" in symtap("resolve", build("c-data", DATA_BUILDS[0]),
                                           "dispatch twice", status=1).err


def errors_printed(result):
    numbers = [int(line) for line in result.out.splitlines() if line.isdigit()]
    return [errno.errorcode.get(number, number) for number in numbers]


@pytest.mark.parametrize("name", ["gcc", "gcc-now", "gcc-static", "musl-gcc", "musl-gcc-static"])
def test_errno(name):
    result = trace(build("errno", name), "load%return errno",
                   "part_open%return @entry(errno), errno",
                   "load%return errno/d if errno == EISDIR")
    expected = errors_printed(result)
    assert expected == ["ENOENT", "EISDIR", 0, "ENOTDIR", "EISDIR", 5000]
    assert [error for error, in result.values(0)] == expected
    assert result.values(1) == [(5000, "ENOTDIR")]
    assert result.values(2) == [(errno.EISDIR,)] * 2


def test_errno_in_a_library_named_alone():
    program = build("errno", "gcc")
    result = trace(program, "--count", "-x", program.parent / "libgcc.so", "part_open%return errno")
    assert [(row["values"], row["count"]) for row in result.of_type("count")] == [
        ({"errno": "ENOTDIR"}, 1)]


def test_errno_is_not_read_before_a_tail_call():
    """The second call comes by a pointer, so its end is reported at the jump."""
    result = trace(build("errno", "gcc"), "hand_over%return errno")
    assert result.values() == [("EBADF",), (None,)]


@pytest.mark.parametrize("name, first", [("gcc", None), ("gcc-now", "ENOENT")])
def test_errno_of_a_plan_with_another_libc(name, first, tmp_path):
    program = build("errno", name)
    symtap("plan", program, "load%return errno", "-o", tmp_path / "plan")

    libc = tmp_path / "libc.so.6"
    build_id = bytes.fromhex(sh("readelf", "-n", LIBC).split("Build ID: ")[1].split()[0])
    with open(shutil.copy(LIBC, libc), "r+b") as file:
        file.seek(file.read().index(build_id))
        file.write(bytes(len(build_id)))

    result = trace(program, "--plan", tmp_path / "plan", env={
        "LD_LIBRARY_PATH": str(tmp_path)})
    assert [error for error, in result.values()] == [first, *errors_printed(result)[1:]]


MACRO_BUILDS = [f"{how} -DFROM_COMMAND=9" for how in (
    "gcc -O2 -g3", "gcc -O0 -g3 -gdwarf-4 -gz", "gcc -O2 -g3 -flto",
    "gcc -g3 -gdwarf-4 -gstrict-dwarf", "clang -O2 -g -fdebug-macro",
    "clang -O0 -gdwarf-4 -fdebug-macro")]


@pytest.mark.parametrize("how", MACRO_BUILDS)
def test_constants(how):
    program, at = build("macros", how), marks("macros")
    expected = {name: int(value) for name, value in map(str.split, sh(program).splitlines())}
    result = trace(program, f"{at['late']} {', '.join(expected)}",
                   f"{at['header']} IN_HEADER",
                   f"{at['early']} code, CHANGING, GREETING, RATIO if code == ERR_OPEN",
                   f"{at['early']} code if text == GREETING")
    assert {name: int(value) for name, value in result.hits[0]["values"].items()} == expected
    assert result.values(1) == [(10,)]
    assert result.values(2) == [(expected["ERR_OPEN"], 1, "hello, world", 0.25)]
    assert result.values(3) == [(0,)]


def test_constants_of_split_dwarf():
    program = build("macros", "clang -g -fdebug-macro -gsplit-dwarf -DFROM_COMMAND=9")
    assert trace(program, "main PRODUCT").values() == [(7,)]


def test_macros_that_are_no_constants():
    program, line = build("macros", MACRO_BUILDS[0]), marks("macros")["early"]
    for name, words in {
            "EMPTY": "it is empty", "BIT": "it takes arguments", "CALL": 'it stands for puts ("x")',
            "VARIABLE": "it stands for", "ENDLESS": "it stands for", "TRAP": "it stands for",
            "VAST": "it is too long", "FOURCC": "it stands for 'RIFF'"}.items():
        error = symtap("resolve", program, f"{line} {name}", status=1).err
        assert f"the macro {name} can't be used as a constant: {words}" in error

    for name in ("GONE", "SHOW"):
        assert "not defined at this line" in symtap("resolve", program, f"{line} {name}",
                                                    status=1).err
    assert "-g3" not in symtap("resolve", program, f"{line} NO_SUCH", status=1).err
    assert "-g3" in symtap("resolve", build("c-data", DATA_BUILDS[0]), "main AF_UNIX", status=1).err
