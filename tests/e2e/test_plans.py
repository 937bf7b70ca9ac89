"""Plans: made where the debug information is, and run where it is not."""
import random
import re
import shutil
import struct
import zlib

import pytest

from cases import CASES
from harness import build, sh, symtap, trace

PROBE = "server.c:42 n, req->path if n > 100"
ANSWER = [(130, "/cart"), (250, "/checkout")]
ISOLATED = {"prefix": ("unshare", "-n")}


def stripped(program, folder):
    sh("strip", "-o", folder / "elsewhere", program)
    return folder / "elsewhere"


@pytest.fixture
def server(tmp_path):
    program = build("server", "gcc -Og -g")
    symtap("plan", program, PROBE, "-o", tmp_path / "plan")
    return stripped(program, tmp_path), tmp_path / "plan"


def test_a_plan_runs_on_a_stripped_copy_from_standard_input(server, tmp_path):
    program, plan = server
    with open(plan) as source:
        result = symtap("trace", "--json", "--plan", "-", "--", program, stdin=source,
                        env={"SYMTAP_CACHE_DIR": str(tmp_path / "cache")}, **ISOLATED)
    assert result.values() == ANSWER
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("case", [case for case in CASES if case.is_core and case.fixture in (
    "values", "calls", "optimized", "go-stack-growth", "usdt-semaphore")], ids=lambda c: c.fixture)
def test_cases_give_the_same_from_a_plan(case, tmp_path):
    *probes, _, program = case.arguments(case.builds[-1])
    symtap("plan", program, *probes, "-o", tmp_path / "plan")
    copy = shutil.move(stripped(program, tmp_path), tmp_path / "prog")
    result = symtap("trace", "--json", "--plan", tmp_path / "plan", "--", copy)
    case.check(result, case.builds[-1])


def test_a_plan_does_not_depend_on_where_or_how_it_was_made(server, tmp_path):
    copy = shutil.copy(build("server", "gcc -Og -g"), tmp_path)
    symtap("plan", "--no-cache", "--jobs", 3, copy, PROBE, "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == server[1].read_bytes()


def test_another_build_is_refused(server):
    result = symtap("trace", "--plan", server[1], "--", build("server", "gcc -O1 -g"), status=1)
    assert "build-id" in result.err and "took" not in result.out


def sealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


def test_a_site_inside_an_instruction_is_refused(server):
    program, plan = server
    body = bytearray(plan.read_bytes()[:-4])
    site = symtap("resolve", "--json", build("server", "gcc -Og -g"), PROBE).objects[0]
    at = body.index(struct.pack("<Q", site["address"]))
    moved = [number + 1 for number in struct.unpack_from("<4Q", body, at)]
    struct.pack_into("<4Q15s", body, at, *moved, b"")
    body[at + 32:at + 40] = bytes(8)
    body[at + 40:at + 56] = program.read_bytes()[moved[3]:][:15] + b"\1"
    plan.write_bytes(sealed(body))
    assert "proves" in symtap("trace", "--plan", plan, "--", program, status=1).err


def test_a_changed_plan_is_refused_or_runs_without_harm(server):
    program, plan = server
    whole = plan.read_bytes()
    plan.write_bytes(whole[:-9])
    assert "damaged" in symtap("trace", "--plan", plan, "--", program, status=1).err
    chance = random.Random(1)
    for _ in range(40):
        body = bytearray(whole[:-4])
        body[chance.randrange(len(body))] ^= 1 << chance.randrange(8)
        plan.write_bytes(sealed(body))
        result = symtap("trace", "--plan", plan, "--", program, status=None, errors="replace")
        assert (result.status, "took 410" in result.out) in ((0, True), (1, False)), result.err


def test_code_without_unwind_information_is_counted_on_a_stripped_copy(server):
    symtap("plan", build("server", "gcc -Og -g"), "handle", "_init", "--count", "-o", server[1])
    rows = symtap("trace", "--json", "--plan", server[1], "--", server[0]).of_type("count")
    assert {row["function"]: row["count"] for row in rows} == {"handle": 4, "_init": 1}


def test_a_plan_replaces_no_program_and_takes_no_new_limits(server):
    program, plan = server
    before = program.read_bytes()
    symtap("plan", build("server", "gcc -Og -g"), PROBE, "-o", program, status=2)
    assert program.read_bytes() == before
    symtap("trace", "--plan", plan, "--max-string", 2, "--", program, status=2)


def test_a_plan_leaves_out_what_it_could_not_prove_again(tmp_path):
    """clang names the labels of a computed goto with lea, as assembly does its data."""
    program = build("self-check-c", "clang -O3 -g -lm")
    made = symtap("plan", program, "--count", "interpret:*", "-o", tmp_path / "plan")
    assert "only DWARF proves that an instruction starts there" in made.err
    assert trace(program, "--plan", tmp_path / "plan").summary["hits"] > 0


def test_a_list_of_lists_is_captured_by_routines_that_sites_share(tmp_path):
    program = build("hot-map", "g++ -O2 -g")
    once, twice = (symtap("resolve", "-v", program, *["nested rows"] * times).out
                   for times in (1, 2))
    assert len(re.findall(r"^ *\d+  [a-z_]+ ", once, re.M)) < 300
    assert once.count("\nroutine ") == twice.count("\nroutine ") == 2

    symtap("plan", program, "nested rows", "-o", tmp_path / "plan")
    assert (tmp_path / "plan").read_bytes()[8] == 2
