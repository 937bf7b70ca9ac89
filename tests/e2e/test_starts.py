"""Where a file says that code starts, that is proven or refused."""
import lzma
import os
import shutil
import struct

import pytest

from harness import (FIXTURES, NEW_GO, build, file_offset, listing, made_once, marks, sh,
                     symbol_addresses, symtap, trace)

WITH_LLD = "-buildmode=pie -ldflags=-extldflags=-fuse-ld=lld"
GO_BUILDS = {
    "external": (NEW_GO, "", {}),
    "internal": (NEW_GO, "-ldflags=-linkmode=internal", {}),
    "lld": (NEW_GO, WITH_LLD, {}),
    "c-shared": (NEW_GO, "-buildmode=c-shared", {}),
    "plugin": (NEW_GO, "-buildmode=plugin", {}),
    "arm64": (NEW_GO, "-buildmode=pie", {"GOARCH": "arm64", "CC": "aarch64-linux-gnu-gcc"}),
    "1.19-lld": ("go", WITH_LLD, {}),
}


def go_program(name):
    """A folder with the program as `whole` and as `stripped`."""
    go, flags, settings = GO_BUILDS[name]

    def make(folder):
        sh(go, "build", *flags.split(), "-o", folder / "whole", "main.go",
           cwd=FIXTURES / "go-stripped-cgo",
           env={**os.environ, "CGO_ENABLED": "1", "CC": "gcc", **settings})
        sh("llvm-strip", "-o", folder / "stripped", folder / "whole")
    return made_once(f"go-cgo {name}", make)


def go_symbols(path):
    """By nm. Go's names may have spaces."""
    rows = (line.split(None, 2) for line in sh("nm", "--defined-only", path).splitlines())
    return {name: int(address, 16) for address, _, name in rows}


def without_section_headers(path, folder):
    image = bytearray(path.read_bytes())
    struct.pack_into("<Q", image, 40, 0)  # e_shoff
    struct.pack_into("<HH", image, 60, 0, 0)  # e_shnum, e_shstrndx
    (folder / "bare").write_bytes(image)
    return folder / "bare"


@pytest.mark.parametrize("name", GO_BUILDS)
def test_stripped_go_functions_are_where_nm_has_them(name, tmp_path):
    folder = go_program(name)
    symbols = go_symbols(folder / "whole")
    for path in (folder / "stripped", without_section_headers(folder / "stripped", tmp_path)):
        listed = {item["name"]: item["address"] for item in listing("funcs", path, "runtime.*")}
        # Assembly functions have a wrapper of the same name.
        shared = [key for key in listed if key in symbols and f"{key}.abi0" not in symbols]
        assert len(shared) > 500
        assert [key for key in shared if listed[key] != symbols[key]] == []


def test_stripped_go_with_cgo_is_traced_unharmed(tmp_path):
    sh(FIXTURES / "go-stripped-cgo/build.sh", tmp_path, env={**os.environ, "GO": str(NEW_GO)})
    result = trace(tmp_path / "prog", "--stack", "main.add $arg1", "runtime.schedinit")
    assert result.values(0) == [(41,)] and len(result.values(1)) == 1
    assert "main.main" in [frame["function"] for frame in result.hits[-1]["stack"]]
    assert "true: 41001" in result.err


@pytest.mark.parametrize("fields, reason", [
    ({20: 32, 21: 32, 22: 32}, "the code is not where it says"),  # minpc, maxpc and text alike
    ({22: 32}, "the code is not where it says"),
    ({0: 8}, "it is damaged"),  # the table's address
])
def test_a_go_table_without_a_proven_base_is_not_used(fields, reason, tmp_path):
    folder = go_program("external")
    start = file_offset(folder / "whole", go_symbols(folder / "whole")["runtime.firstmoduledata"])
    image = bytearray((folder / "whole").read_bytes())
    for word, change in fields.items():
        (value,) = struct.unpack_from("<Q", image, start + 8 * word)
        struct.pack_into("<Q", image, start + 8 * word, value + change)
    (tmp_path / "prog").write_bytes(image)
    sh("strip", tmp_path / "prog")

    errors = symtap("resolve", tmp_path / "prog", "main.add", status=1).err
    assert f"is not used, since {reason}" in errors


@pytest.mark.parametrize("how", ["prog", "with-dwarf"])
def test_data_in_a_function_is_not_taken_for_a_return(how, tmp_path):
    program = build("false-starts", how)
    names = ["add_constant", "vector_constant", "before_table", "checked"]
    result = symtap("trace", "--json", "-o", tmp_path / "hits",
                    *(f"{name}%return" for name in names), "--", program)
    assert result.out == sh(program)
    assert (tmp_path / "hits").read_text().count('"type":"hit"') == len(names)


@pytest.mark.parametrize("how", ["prog", "with-dwarf"])
@pytest.mark.parametrize("point", ["inside_wide", "inside_sizeless", "typed_as_function",
                                   "usdt:stale"])
def test_a_false_start_is_refused(how, point):
    assert "nothing proves" in symtap("resolve", build("false-starts", how), point, status=1).err


def test_an_unwind_entry_that_starts_early_proves_nothing():
    inside = symbol_addresses(build("false-starts"))["early"] + 1
    result = symtap("resolve", build("false-starts", "stripped"), hex(inside), status=1)
    assert "nothing proves" in result.err


def test_a_line_in_no_function_is_not_dropped_in_silence():
    program = build("false-starts", "with-dwarf")
    result = symtap("resolve", program, marks("false-starts")["nameless"], status=1)
    assert "they are in no function" in result.err


def test_a_second_entry_is_probed():
    assert trace(build("false-starts"), "add_one $arg1").values() == [(11,), (20,)]


@pytest.mark.parametrize("how", ["gcc-4", "gcc-5", "clang-4", "clang-5"])
def test_functions_that_gold_dropped_have_no_sites(how):
    program = build("dropped-code", how)
    assert not [name for name in symbol_addresses(program) if name.startswith("unused_")]
    assert "has no function" in symtap("resolve", program, "unused_*", status=1).err
    assert trace(program, "scale n").values() == [(14,)]


def test_minidebuginfo_from_before_bolt_is_not_used(tmp_path):
    before, after, mini = (tmp_path / name for name in ("before", "after", "mini"))
    shutil.copy(build("calls", "gcc -O2 -Wl,--emit-relocs"), before)
    sh("objcopy", "--only-keep-debug", before, mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    sh("objcopy", "--add-section", f".gnu_debugdata={mini}", before)
    sh("llvm-bolt-19", before, "-o", after)

    result = symtap("resolve", "--json", after, "main")
    assert symbol_addresses(after)["main"] != symbol_addresses(before)["main"]
    assert [site["address"] for site in result.objects] == [symbol_addresses(after)["main"]]
    assert "describes other code" in result.err


def test_a_debug_file_from_before_bolt_is_not_used(tmp_path):
    before, after, debug = (tmp_path / name for name in ("before", "after", "before.debug"))
    shutil.copy(build("calls", "gcc -O2 -g -Wl,--build-id=none"), before)
    sh("objcopy", "--only-keep-debug", before, debug)
    sh("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", before)
    sh("llvm-bolt-19", before, "-o", after, "--reorder-blocks=reverse")

    assert listing("lines", before, "main")
    assert "was rewritten since" in symtap("lines", after, "main", status=1).err


@pytest.mark.parametrize("linker", [
    "bfd", "bfd -Wl,-z,ibtplt", "gold", "lld", "lld -Wl,-z,force-ibt", "lld -Wl,-z,retpolineplt",
    "lld -Wl,-z,retpolineplt,-z,now", "mold", "mold -Wl,-z,now"])
def test_the_plt_of_each_linker(linker):
    program = build("plt", f"gcc -O2 -fuse-ld={linker}")
    assert trace(program, "plt:access $arg2").values() == [(os.F_OK,), (os.X_OK,)]
