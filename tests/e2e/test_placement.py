"""A site that can't fire as its name says is refused, never moved to where it would miscount."""
import re

import pytest

from harness import C_BUILDS, PYTHON, build, file_offset, listing, marks, sh, symtap, trace


@pytest.mark.parametrize("how", C_BUILDS[::2])
def test_a_site_does_not_move_into_the_next_case_of_a_switch(how):
    probe = marks("flow")["locked"] + " 1"
    result = symtap("trace", "--json", probe, "--", build("flow", how), status=None)
    if result.status == 0:
        assert len(result.hits) == 1
    else:
        assert "lock prefix" in result.err


def test_a_function_of_the_vdso_is_refused():
    assert "vDSO" in symtap("resolve", "libc", "gettimeofday", status=1).err


def test_operator_new_is_not_its_array_form():
    def addresses(name):
        return {site["address"] for site in symtap("resolve", "--json", "libstdc++", name).objects}
    assert not addresses("operator new(unsigned long)") & addresses("operator new[](unsigned long)")


def test_a_statement_before_a_label_does_not_fire_for_jumps_to_the_label():
    result = trace(build("regex", "gcc -O2"), "-x", "libc", "regcomp.c:1788 syntax",
                   "peek_token syntax")
    # The pattern has one end, and the parameter is never assigned.
    assert result.values(0) == result.values(1)[-1:] and len(result.values(1)) > 1


def test_no_site_moves_onto_a_marker_that_has_a_semaphore():
    markers = {file_offset(PYTHON, int(address, 16))
               for address in re.findall(r"Location: (\w+)", sh("readelf", "-n", PYTHON))}
    moved = {site["attach_offset"] for site in listing("resolve", PYTHON, "gc_collect_main:* 1")
             if site["attach_offset"] != site["offset"]}
    assert markers and moved and not markers & moved
