"""The views of Rust's standard library, against what the program says of each value."""
import json

import pytest

from harness import NEW_RUSTC, build, symtap, trace

# One build for each library. `make truth` has the other levels.
BUILDS = [pytest.param("rustc --edition=2021 -g --crate-name=prog -Copt-level=0", id="old"),
          pytest.param(f"{NEW_RUSTC} --edition=2021 -g --crate-name=prog -Copt-level=1", id="new")]
MOST_ELEMENTS = 32


def shown_and_true(program, folder, *flags):
    """{name: (hit, the program's own JSON)}"""
    hits = folder / "hits"
    truths = symtap("trace", "--json", "--rich", "--max-depth", 8, *flags, "-o", hits,
                    "prog::show value", "--", program).of_type("truth")
    *hits, summary = map(json.loads, hits.read_text().splitlines())
    assert summary["hits"] == len(truths) > 90
    return {truth["name"]: (hit, truth["value"]) for hit, truth in zip(hits, truths)}


@pytest.mark.parametrize("how", BUILDS)
def test_values_are_what_the_program_says(how, tmp_path):
    for name, (hit, truth) in shown_and_true(build("rust-library", how), tmp_path).items():
        value = hit["values"]["value"]
        if truth is None:
            assert hit["unavailable"], name
        elif isinstance(truth, list) and len(truth) > MOST_ELEMENTS:
            assert (value, hit["truncated"]) == (truth[:MOST_ELEMENTS], ["value"]), name
        else:
            assert (value, hit["unavailable"], hit.get("truncated", [])) == (truth, {}, []), name


@pytest.mark.parametrize("how", BUILDS)
def test_a_tree_of_three_levels_is_walked_to_its_end(how, tmp_path):
    found = shown_and_true(build("rust-library", how), tmp_path, "--max-array", 400)
    for name in ("BTreeSet of 400", "HashSet of 400", "VecDeque of 400"):
        hit, truth = found[name]
        assert hit["values"]["value"] == truth


PATHS = {
    "server.owner.name": "user 7",
    "*server.owner": {"id": 7, "name": "user 7"},
    "server.visits + 1": 4,
    "server.queue[0]": 0,
    "server.queue[4]": 4,
    "server.queue[5]": None,
    "server.scores[1]": 20,
    'server.root == "/var/www"': True,
    "server.requests > 40": True,
    "server.failure.os == EACCES": True,
    "len(server.queue)": 5,
    "server.failure.kind": None,

    # Members of the library's own structs.
    "server.owner.ptr.pointer.data.data.value.id": 7,
    "server.visits.ptr.pointer.strong.value.value": 1,
    "server.scores.ptr.pointer.length": 2,
    "server.root.inner.inner.inner.len": 8,
}


@pytest.mark.parametrize("how", BUILDS)
def test_expressions_go_through_wrappers(how):
    result = trace(build("rust-library", how), "--rich", f"prog::serve {', '.join(PATHS)}")
    assert dict(zip(PATHS, result.values()[0])) == PATHS


@pytest.mark.parametrize("how", BUILDS)
def test_json_without_rich_has_the_structs(how):
    result = trace(build("rust-library", how), "prog::serve server.owner, server.failure")
    assert [list(value) for value in result.values()[0]] == [
        ["ptr", "phantom"] if how.startswith("rustc") else ["ptr", "phantom", "alloc"], ["repr"]]


def test_a_const_is_explained():
    program = build("rust-config", "rustc --edition=2021 -g")
    assert "if it is a const" in symtap("resolve", program, "config::start MAX_LEN", status=1).err
