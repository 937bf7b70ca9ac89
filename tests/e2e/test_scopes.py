"""A name means what it means to the C compiler."""
import pytest

from harness import build, marks, trace

LINES = marks("block-scopes")


@pytest.mark.parametrize("how", ["gcc -O0 -g", "gcc -O2 -g", "gcc -O2 -g -flto"])
def test_an_extern_in_a_block_hides_a_parameter(how):
    hits = trace(build("block-scopes", how), f"{LINES['parameter']} level",
                 f"{LINES['extern']} level").hits
    assert [hit["values"]["level"] for hit in hits] == [5, 100]


@pytest.mark.parametrize("how", ["gcc -O0 -g", "gcc -O2 -g", "gcc -O2 -g -flto"])
def test_a_nested_function_sees_its_parents_variables_and_not_the_globals(how):
    hits = trace(build("block-scopes", how), f"{LINES['nested']} used, unused").hits
    assert len(hits) == 2
    for hit, used in zip(hits, (5, 6)):
        assert hit["values"]["used"] in (used, None)
        assert hit["values"]["unused"] is None
        assert "enclosing function" in hit["unavailable"]["unused"]
