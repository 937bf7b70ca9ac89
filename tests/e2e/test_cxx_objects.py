"""Dynamic types and exceptions, against what typeid and what() say in the program."""
import pytest

from harness import build, parse_lines, symtap

BUILDS = ["g++ -O2", "clang++-19 -O0 -no-pie", "libc++-14 -O1"]
each_build = pytest.mark.parametrize("how", BUILDS)

# The members that the program gives each shape, besides its id.
MEMBERS = [
    {},
    {"radius": 2},
    {"name": "tag", "size": 3},
    {"left": 4, "right": 5, "both": 6},
    {"content": 7},
    {"radius": 2, "inner": {"type": "Circle", "value": {"id": 1, "radius": 2}}},
    {},  # its class is the library's, so only those of a Shape are known
]
SHAPES = [{"id": number, **members} for number, members in enumerate(MEMBERS)]


def run(how, folder, *arguments):
    """What the program prints, and for each probe the values of its hits."""
    output = folder / "hits"
    program = build("cxx-objects", f"{how} -g")
    result = symtap("trace", "--json", "-o", output, *arguments, "--", program, "print")

    hits = {}
    for item in parse_lines(output.read_text()):
        if item["type"] == "hit":
            hits.setdefault(item["probe"], []).append(item["values"])
    return result, hits


def names(result, kind):
    return [item["name"] for item in result.of_type(kind)]


@each_build
def test_a_base_pointer_leads_to_the_whole_object(how, tmp_path):
    result, hits = run(how, tmp_path, "--rich", "draw *shape, shape->id, raw=*shape/r",
                       "damaged *shape")

    assert [hit["*shape"]["type"] for hit in hits[0]] == names(result, "drawn")
    assert [hit["*shape"]["value"] for hit in hits[0]] == SHAPES
    assert [(hit["shape->id"], hit["raw"]) for hit in hits[0]] == [
        (shape["id"], {"id": shape["id"]}) for shape in SHAPES]
    assert [hit["*shape"] for hit in hits[1]] == [{"type": None, "value": {"id": 9}}, None]


def test_without_rtti_the_vtable_says_which_class_it_is(tmp_path):
    _, hits = run("g++ -O1 -fno-rtti", tmp_path, "--rich", "draw *shape")
    assert [hit["*shape"]["type"] for hit in hits[0]] == [
        "Shape", "Circle", "Label", None, "Box<unsigned long>", "(anonymous namespace)::Hidden",
        None]
    assert [hit["*shape"]["value"] for hit in hits[0]] == [*SHAPES[:3], {"id": 3}, *SHAPES[4:]]


@each_build
def test_exceptions_where_they_are_thrown_and_caught(how, tmp_path):
    result, hits = run(how, tmp_path, "--rich", "__cxa_throw", "report error")
    thrown = [hit["$exception"] for hit in hits[0]]
    caught = [hit["error"] for hit in hits[1]]

    # The last two classes store no message, and their what() returns a constant.
    messages = [item["what"] for item in result.of_type("caught")[:-2]] + [None, None]
    for seen in (thrown[:len(caught)], caught):
        assert [error["type"] for error in seen] == names(result, "caught")
        assert [error.get("message") for error in seen] == messages

    assert caught[0]["value"]["line"] == 12
    assert caught[2]["value"]["both"] == 6
    assert thrown[len(caught):] == [{"type": "int", "value": 42},
                                    {"type": "char const*", "value": "plain text"},
                                    {"type": "double", "value": None}]


def test_plain_json_keeps_the_static_type(tmp_path):
    _, hits = run(BUILDS[0], tmp_path, "draw *shape", "__cxa_throw", "__cxa_throw e=$exception")
    assert [hit["*shape"] for hit in hits[0]] == [{"id": shape["id"]} for shape in SHAPES]
    assert "$exception" not in hits[1][0]
    assert hits[2][0]["e"]["message"] == "unexpected comma"
