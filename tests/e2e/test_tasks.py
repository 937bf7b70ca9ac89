"""Coroutines, futures and goroutines: resuming is no call, and a span never pairs two tasks."""
import pytest

from harness import NEW_RUSTC, build, marks, trace

CXX_BUILDS = [f"{compiler} -std=c++20 -g {level}" for level in ("-O0", "-O2")
              for compiler in ("g++", "clang++", "clang++-19")]
RUST_BUILDS = [f"{compiler} --edition=2021 -g -Copt-level={level}"
               for compiler in ("rustc", NEW_RUSTC) for level in (0, 2)]
SERVE = "main::serve"


def between(fixture, start, end):
    return f"{marks(fixture)[start]} ~~ {marks(fixture)[end]}"


@pytest.mark.parametrize("how", CXX_BUILDS)
def test_resuming_a_coroutine_is_no_call(how):
    result = trace(build("coroutines", how), "serve id", "serve%span id")
    assert result.values(0) == result.values(1) == [(1,), (2,)]
    assert "returns when it first suspends" in result.err


def test_resuming_is_no_call_without_dwarf():
    for compiler in ("g++", "clang++"):
        result = trace(build("coroutines", f"{compiler} -std=c++20 -O2"), "serve $edi")
        assert result.values() == [(1,), (2,)]


@pytest.mark.parametrize("how", CXX_BUILDS)
def test_a_span_across_a_suspension_is_refused(how):
    for span in (between("coroutines", "first", "resumed"),
                 f"{marks('coroutines')['first']} ~~ note"):
        result = trace(build("coroutines", how), span, status=None)
        assert result.status and "could pair two tasks" in result.err


@pytest.mark.parametrize("how", CXX_BUILDS)
def test_a_span_within_one_resumption_is_paired(how):
    span = between("coroutines", "first", "second")
    result = trace(build("coroutines", how), f"{span} @exit(sink)")
    assert result.values() == [(1,), (2,)]


@pytest.mark.parametrize("how", RUST_BUILDS)
def test_polling_is_no_call(how):
    result = trace(build("async-calls", how), SERVE, f"{SERVE}%span id, $return",
                   f"{SERVE}%return @entry(id)", "main::serve* id")
    assert result.values(0) == result.values(3) == [(1,), (2,), (3,), (4,)]
    assert [(id, *returned.values()) for id, returned in result.values(1)] == [
        (1, 10), (2, 20), (4, 40)]
    assert result.values(2) == [(1,), (2,), (4,)]
    assert not any(hit.get("approximate") for hit in result.hits)


@pytest.mark.parametrize("how", RUST_BUILDS)
def test_a_span_across_an_await_stays_with_its_future(how):
    span = between("async-calls", "before", "after")
    result = trace(build("async-calls", how), f"{span} main::CURRENT, @exit(main::CURRENT)")
    assert result.values() == [(1, 1), (2, 2)]
    assert result.summary["unpaired"] == 1


@pytest.mark.parametrize("how", ["go -trimpath", "go -ldflags=-s", "go1.26 -trimpath",
                                 "go1.26 -ldflags=-s"])
def test_a_goroutine_does_not_end_the_span_of_an_earlier_one(how):
    result = trace(build("goroutine-reuse", how), "main.begin ~~ main.end $arg1, @exit($arg1)")
    assert result.values() == [(3, 3)]
    assert result.summary["unpaired"] == 1


@pytest.mark.parametrize("how", ["go -trimpath", "go1.26 -trimpath"])
def test_a_goroutine_does_not_inherit_the_frame_of_an_earlier_one(how):
    result = trace(build("goroutine-reuse", how),
                   f"{between('goroutine-reuse', 'begins', 'ends')} main.sink, @exit(main.sink)")
    assert set(result.values()) == {(-1, 2)}
