"""Globs agree with Python's fnmatch, and len() with the strings that the program was given."""
import random
from fnmatch import fnmatchcase

import pytest

from harness import build, symtap, trace

SUBJECTS = {"string": lambda text: text, "bytes[0..size]": lambda text: text,
            "holder->array": lambda text: text[:12]}


@pytest.fixture(scope="module")
def program():
    return build("globs", "gcc -O2 -g")


def random_texts(draw):
    lengths = [draw.randrange(15) for _ in range(150)] + [63, 64, 65, 200, 5000]
    return ["".join(draw.choices("aab-c", k=length)) for length in lengths]


def random_globs(draw):
    items = ["a", "a", "b", "c", "ab", "*", "*", "*", "?", "[bc]", "[!a]", "[a-b]", "[-c]"]
    return ["", "*", "[", "*aaaaaaaaab*"] + [
        "".join(draw.choices(items, k=draw.randrange(1, 7))) for _ in range(80)]


@pytest.mark.parametrize("subject", SUBJECTS)
def test_random_globs(program, subject):
    draw = random.Random(15)
    texts, globs = random_texts(draw), random_globs(draw)
    values = ", ".join(f'g{i}={subject} ~ "{glob}"' for i, glob in enumerate(globs))
    hits = trace(program, f"offer len({subject}), {values}", args=texts).values()

    for text, (length, *matches) in zip(map(SUBJECTS[subject], texts), hits, strict=True):
        assert length == len(text)
        assert dict(zip(globs, matches)) == {glob: fnmatchcase(text, glob) for glob in globs}, text


def test_a_condition_picks_hits(program):
    queries = ["select a order by b", "select a", "/api/order by", "order b"]
    probe = 'offer number if string ~ "*order by*" && string !~ "/api/*"'
    assert trace(program, probe, args=queries).values() == [(0,)]


def test_the_name_of_a_thread_is_matched_in_its_registers(program):
    probe = 'offer len($comm), $comm ~ "*ro*", $comm ~ "p*g", $comm ~ "*x*", $comm ~ "pro"'
    assert trace(program, probe, args=["a"]).values() == [(len("prog"), True, True, False, False)]


def test_a_search_that_can_not_end_is_no_answer(program):
    hit, = trace(program, 'offer long=len(string), null=(char *)0 ~ "*a*", '
                 'open=bytes[0..size + 1] ~ "*b*"', args=["a" * 70000]).hits
    assert hit["values"] == {"long": None, "null": None, "open": None}
    assert "too long" in hit["unavailable"]["long"] and "null" in hit["unavailable"]["null"]


def test_a_star_matches_only_what_is_a_string(program):
    subjects = ["(char *)0", "(char *)8", "((char *)0)[0..size]", "bytes[size..0]",
                "((char *)0)[0..size - size]", "string"]
    values = ", ".join(f'{subject} ~ "*"' for subject in subjects)
    hit, = trace(program, f"offer {values}", args=["a"]).hits
    assert list(hit["values"].values()) == [None, None, None, None, True, True]


def test_a_glob_at_the_entry_decides_about_the_return(program):
    probe = 'offer%return @entry(number) if @entry(string) ~ "*b*" && len(@entry(string)) < 4'
    assert trace(program, probe, args=["a", "abc", "abcd"]).values() == [(1,)]


@pytest.mark.parametrize("glob, version", [("/api/*", 1), ("*order by*", 2)])
def test_only_a_search_needs_a_newer_plan(program, tmp_path, glob, version):
    symtap("plan", program, f'offer number if string ~ "{glob}"', "-o", tmp_path / "plan")
    assert (tmp_path / "plan").read_bytes()[8] == version
    texts = ["x", "/api/order by"]
    assert trace(program, "--plan", tmp_path / "plan", args=texts).values() == [(1,)]
