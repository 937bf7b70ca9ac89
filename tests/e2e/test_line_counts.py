"""A line fires each time that it runs, or is marked approximate."""
import pytest

from harness import build, listing, sh, symtap, trace


def counted(program, *probes):
    """For each probe its hits, and why it is approximate."""
    rows = trace(program, "--count", *probes).of_type("count")
    sites = listing("resolve", program, *probes)
    marks = {site["probe"]: site.get("approximate") for site in sites}
    return [(sum(row["count"] for row in rows if row["probe"] == position), marks[position])
            for position in range(len(probes))]


@pytest.mark.parametrize("name, probe, runs, reason", [
    ("merge", "merge.c:7", 20, "merged"), ("vector", "merge.c:23", 1000, "vectorized"),
    ("vector", "merge.c:24", 0, "vectorized"), ("sum", "sum.c:7", 10, "some paths")])
def test_a_line_that_can_not_be_counted_is_marked(name, probe, runs, reason):
    [(hits, mark)] = counted(build("line-counts", name), probe)
    assert (hits, mark) == (runs, None) or reason in mark


def test_returns_that_have_lost_their_marks():
    program = build("line-counts", "ret")
    assert [hits for hits, _ in counted(program, "ret.c:5", "ret.c:7", "ret.c:9")] == [1, 1, 1]
    assert {5, 7, 9} <= {line["line"] for line in listing("lines", program, "check")}


def test_lines_that_only_make_an_inlined_call():
    rust = counted(build("inlined-calls", "prog"), "prog::record", "prog.rs:7", "prog.rs:2")
    assert [hits for hits, _ in rust] == [100] * 3
    assert counted(build("inlined-calls", "wrap"), "wrap.c:12") == [(3, None)]


def test_every_output_has_the_mark(tmp_path):
    program, probe = build("line-counts", "vector"), "merge.c:23"
    assert listing("lines", program, probe)[0]["approximate"] == "vectorized"
    assert " ~23 " in symtap("lines", program, probe).out

    text = symtap("trace", f"{probe} 1", "--", program, status=None)
    assert "~merge.c:23" in text.out and text.err.count("approximate") == 1

    symtap("plan", program, f"{probe} 1", "-o", tmp_path / "plan")
    planned = trace(program, "--plan", tmp_path / "plan")
    assert {hit["approximate"] for hit in planned.hits} == {"vectorized"}
    assert "approximate" in planned.err


def test_no_hits_at_an_approximate_line_prove_nothing():
    result = trace(build("line-counts", "sum"), "sum.c:7")
    assert len(result.hits) == 10 or "may have run all the same" in result.err


SOURCE = """volatile int sink;
int main(int argc, char **argv)
{
    for (int i = 0; i < argc + 2; i++) sink += i;
    sink = 1;
    // between two plain statements
    sink = 4;
    if (argc > 5) {
        sink = 2;
        // the end of one arm
    } else {
        sink = 3;
    }
}
"""


@pytest.fixture(params=["gcc -O0", "clang -O0"])
def small(request, tmp_path):
    (tmp_path / "main.c").write_text(SOURCE)
    sh(*request.param.split(), "-g", "main.c", cwd=tmp_path)
    return tmp_path / "a.out"


def test_a_loop_on_one_line_fires_for_each_test(small):
    assert counted(small, "main.c:4") == [(4, None)]


def test_nearest_says_when_it_may_cross_to_another_branch(small):
    assert "another branch" not in symtap("resolve", "--nearest", small, "main.c:6").err
    moved = symtap("resolve", "--nearest", small, "main.c:10").err
    assert "using line 12, which may be on another branch" in moved or "using line 11" in moved


# Each line that is checked ends in the number of times that it runs.
UNOPTIMIZED = """#include <stdexcept>
#include <string>
int pass(int x) { return x; }
int use(const std::string &text) { return text.size(); }
void may_throw(int i)
{
    std::string text = "abc";           // 10
    if (i % 3 == 0)                     // 10
        throw std::runtime_error("x");  // 4
    use(text +                          // 6
        std::to_string(i) + "c");       // 6
}
int conditions(int i)
{
    if (pass(i) > 1 &&                  // 10
        pass(i) < 8 &&
        pass(i) != 4)                   // 6
        return 1;                       // 5
    int n;
    for (n = 0;
         n < 2;                         // 15
         n++)
        pass(n);                        // 10
    for (n = 0; n < 3; n++)             // 20
        pass(n);                        // 15
    return 0;                           // 5
}
struct Base { virtual ~Base() {} };
struct Derived : Base {
    std::string name;
    Derived() : name("x") {             // 10
    }                                   // 10
    ~Derived() {                        // 10
        use(name);                      // 10
    }                                   // 10
};
int main()
{
    for (int i = 0; i < 10; i++) {
        try { may_throw(i); } catch (const std::exception &) {}
        conditions(i);
        Base *object = new Derived;
        delete object;
    }
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_unoptimized_lines_are_exact(compiler, tmp_path):
    (tmp_path / "plain.cc").write_text(UNOPTIMIZED)
    sh(compiler, "-g", "-O0", "-o", tmp_path / "plain", tmp_path / "plain.cc")
    runs = {f"plain.cc:{number}": int(line.split("// ")[1])
            for number, line in enumerate(UNOPTIMIZED.splitlines(), 1) if "// " in line}
    found = dict(zip(runs, counted(tmp_path / "plain", *runs)))
    assert found == {probe: (count, None) for probe, count in runs.items()}
