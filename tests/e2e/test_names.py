"""Rust and C++ functions, by the names that people write."""
import pytest

from harness import (FIXTURES, NEW_RUSTC, build, listing, made_once, sh, symbol_addresses,
                     symtap, trace)

# rustc 1.63 has black_box only as a feature, and newer ones have legacy mangling only so.
COMPILERS = {"old": ["/usr/bin/rustc", "-Zcrate-attr=feature(bench_black_box)"], "new": [NEW_RUSTC]}
RUST_BUILDS = [f"{age} {mangling}" for age in COMPILERS for mangling in ("legacy", "v0")]


def rust_program(how, name="prog"):
    age, mangling = how.split()

    def make(folder):
        sh("env", "RUSTC_BOOTSTRAP=1", *COMPILERS[age], "--edition=2021", "-g", "-O",
           "-Zunstable-options", f"-Csymbol-mangling-version={mangling}",
           FIXTURES / "rust-names/main.rs", "-o", folder / "prog")
        sh("strip", "--strip-debug", folder / "prog", "-o", folder / "nodwarf")

    return made_once(f"rust-names {how}", make) / name


def numbers_seen(program, names, value="n"):
    result = trace(program, *(f"{name} {value}" for name in names))
    return {name: [n for n, in result.values(probe)] for probe, name in enumerate(names)}


METHODS = {
    "Cart::add": [1], "shop::Cart::add": [1], "main::shop::Cart::add": [1], "<Cart>::add": [1],
    "crate::shop::Cart::add": [1], "main::Cart::add": [1],
    "<Cart as Priced>::price": [3], "<shop::Cart as audit::Valued>::price": [4],
    "Cart::price": [3, 4], "main::shop::Cart::price": [3, 4], "Priced::price": [3, 8, 9],
    "price": [3, 4, 8, 9], "Cart::weigh": [5], "Shelf::stock": [6, 7], "Shelf<T>::stock": [6, 7],
    "<Shelf as Priced>::price": [8], "<Shelf<T> as Priced>::price": [8], "u64::price": [9],
    "Priced::tax": [10], "Shelf::*": [6, 7, 8],
}
NEED_DWARF = {
    "Cart::peek": [2], "Shelf<u32>::stock": [7], "Shelf::<u8>::stock": [6], "Shelf<u8>::price": [8],
    "Cart::tax": [10], "<Cart as Priced>::tax": [10], "Cart::shl": [11],
    "<&Cart as std::ops::Shl<u64>>::shl": [11], "audit::tally": [12], "fetch": [13],
    "Cart::pay": [14], "main::shop::{impl#1}::price": [3],
}


@pytest.mark.parametrize("how", RUST_BUILDS)
def test_rust(how):
    assert numbers_seen(rust_program(how), METHODS | NEED_DWARF) == METHODS | NEED_DWARF


@pytest.mark.parametrize("how", RUST_BUILDS)
def test_rust_by_symbols_alone(how):
    """LLVM may drop `self`, so no register is known to hold the number."""
    seen = numbers_seen(rust_program(how, "nodwarf"), METHODS, value="1")
    assert seen == {name: [1] * len(numbers) for name, numbers in METHODS.items()}


@pytest.mark.parametrize("how", RUST_BUILDS)
def test_what_is_listed_has_no_impl_number_and_can_be_typed(how):
    program = rust_program(how)
    own = [item for item in listing("funcs", program) if "rust-names" in (item["file"] or "")]
    names = [item["name"] for item in own]
    assert len(set(names)) == len(names)
    assert "<main::shop::Cart as main::shop::Priced>::price" in names
    assert "main::shop::Cart::pay::{async_fn#0}" in names

    for item in own:
        assert "{impl#" not in item["name"].split("run<")[0]
        sites = listing("resolve", program, item["name"])
        assert {site["function"] for site in sites} in (
            {item["name"]}, {item["name"] + "::{async_fn#0}"})


def test_an_async_fn_has_the_lines_of_its_body():
    found = listing("lines", rust_program("new v0"), "Cart::pay")
    assert any("black_box(n) + 4" in item["source"] for item in found)


def test_a_short_name_says_when_it_stands_for_several():
    program = rust_program("new legacy")
    assert "price stands for 4 functions" in symtap("resolve", program, "price").err
    assert "stands for" not in symtap("resolve", program, "Shelf::stock").err


@pytest.mark.parametrize("name", ["art::add", "Shelf::add", "<Cart>::price", "audit::Cart::add",
                                  "<u64 as Valued>::price", "Shelf<u16>::stock"])
def test_what_is_no_rust_name(name):
    assert "has no function" in symtap("resolve", rust_program("new v0"), name, status=1).err


def test_a_librarys_name_in_full_wins_over_a_method():
    program = rust_program("old v0")
    assert all("::" in item["name"] for item in listing("funcs", program, "poll"))
    assert {hit["function"] for hit in trace(program, "poll").hits} == {"poll"}


OVERLOADS = {
    "shop::put(int, const std::string&)": [1],
    "shop::put(int n, std::string const &text)": [1],
    "shop::put(int, std::__cxx11::basic_string<char, std::char_traits<char>, "
    "std::allocator<char> > const&)": [1],
    "shop::put(const int, string &)": [2],
    "shop::put(int, unsigned)": [3], "shop::put(signed, uint32_t)": [3],
    "shop::put(int, size_t)": [4], "shop::put(int, long unsigned int)": [4],
    "shop::put(int, const char *const argv[])": [5],
    "shop::put(int, const std::vector<std::string>&)": [6],
    "shop::put(int, const map<string, unsigned> &)": [7],
    "shop::put(int, std::unique_ptr<Cart>&&)": [8],
    "shop::put(int, std::ostream&)": [9],
    "shop::put(int, std::tuple<int>*)": [10], "shop::put(int, std::tuple<int, int>*)": [11],
    "shop::put(int, void (*then)(const struct Cart&, long long int))": [12],
    "shop::put(int, std::array<uint8_t, 4>*)": [13],
    "shop::Shelf<std::string>::stock": [15], "shop::Shelf<size_t>::stock(int)": [16],
    "shop::operator<<": [19, 20], "shop::operator<<(int, const Shelf<std::string>&)": [19],
    "shop::operator<< <char>": [20], "shop::operator<": [21],
}
DECLARED = {"shop::put(int, Id)": [14], "note(int, const std::string&)": [17],
            "note(int, unsigned)": [18]}


@pytest.mark.parametrize("how", ["g++ -O1 -g", "clang++ -O0 -g"])
def test_cxx(how):
    names = OVERLOADS | DECLARED
    assert numbers_seen(build("cxx-parameters", how), names) == names


def test_cxx_by_symbols_alone():
    assert numbers_seen(build("cxx-parameters", "g++ -O0"), OVERLOADS, "$edi") == OVERLOADS


@pytest.mark.parametrize("parameters", ["int", "int, std::string", "int, long", "int, char**",
                                        "int, const std::vector<int>&", "int, ((<"])
def test_what_is_no_overload(parameters):
    symtap("resolve", build("cxx-parameters", "g++ -O1 -g"), f"shop::put({parameters})", status=1)


def test_std_string_is_that_of_both_of_libstdcxxs_abis():
    library = sh("g++", "-print-file-name=libstdc++.so.6").strip()
    symbols = symbol_addresses(library, "-D", "--without-symbol-versions")
    sites = listing("resolve", library, "std::string::append(const char *, size_t)")
    assert {site["address"] for site in sites} == {
        symbols["_ZNSs6appendEPKcm"],
        symbols["_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKcm"]}
