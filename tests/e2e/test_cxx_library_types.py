"""Tuples, variants, wide strings and the like, against what the program has put in them."""
import pytest

from harness import build, symtap

BUILDS = ["g++ -O2", "libc++-14 -O0", "libc++-19 -O0"]
TEXT = "añ€😀"

ALL = {
    "pair": [1, "one"], "none": [], "tuple": [ord("a"), {}, [-2, True], "end"],
    "number": {"type": "int", "value": 7}, "text": {"type": "std::string", "value": "seven"},
    "point": {"type": "Point", "value": {"x": 3, "y": 4}}, "valueless": "valueless",
    "counter": -3, "flag": True, "both": {"x": 5, "y": 6},
    "empty": "", "wide": TEXT, "longer": f"{TEXT} and more", "u8": TEXT, "u16": f"{TEXT} 10 u.",
    "u16_longer": f"{TEXT} and more", "u32": f"{TEXT}!", "view": TEXT, "pointer": TEXT,
    "array": TEXT, "full": "a😀",
    "shortest": "-9223372036.854775808s", "timeout": "-1.5s", "day": "86400s", "beats": "191.25s",
    "thirds": {"count": 5, "period": "1/3s"}, "fraction": {"count": 2.5, "period": "1/1000s"},
    "leap": "2024-02-29T12:00:00.00025Z", "before": "1969-12-31T23:59:59.999Z", "uptime": "90s",
    "path": "/etc/hosts",
}
EXPECTED = {"good": {"value": 5}, "bad": {"error": "no"}, "done": {"value": []}}


def run(how, *arguments):
    program = build("cxx-library-types", f"{how} -g -std=c++2b")
    return symtap("trace", "--json", *arguments, "--", program).hits


@pytest.mark.parametrize("how", BUILDS)
def test_values_and_expressions(how):
    whole, parts = run(
        how, "--rich", "look all, odd",
        "look a=all.tuple.2.0, b=all.pair.second, c=all.target->y, d=len(all.wide), e=all.u16[1], "
        'f=odd.long_wait > 1s if all.counter < 0 && all.timeout < -1s && all.path ~ "/etc/*"')

    del whole["values"]["all"]["target"]
    assert whole["values"]["all"] == (ALL if "14" in how else {**ALL, **EXPECTED})
    assert whole["values"]["odd"] == {"forever": None, "long_wait": f"{2 ** 63 - 1}s",
                                      "no_text": None, "null": None, "at_page_end": "é"}
    assert parts["values"] == {"a": -2, "b": "one", "c": 9, "d": 4, "e": ord("ñ"), "f": None}


def test_wide_text_is_cut_between_characters():
    hit, = run(BUILDS[0], "--rich", "--max-string", 4,
               "look a=all.array, b=all.view, c=all.longer, d=all.pointer")
    assert hit["values"] == {"a": TEXT[:3], "b": TEXT[:3], "c": TEXT, "d": TEXT}
    assert hit["truncated"] == ["a", "b", "c"]


def test_the_members_stay_in_reach_and_in_plain_json():
    hit, = run(BUILDS[0], "look a=all.pair, b=all.counter._M_i, c=all.day, d=all.text._M_index, "
                          "e=all.full, f=all.pointer[1]")
    assert hit["values"] == {"a": {"first": 1, "second": "one"}, "b": -3, "c": {"__r": 24}, "d": 1,
                             "e": [ord("a"), ord("😀")], "f": ord("ñ")}
