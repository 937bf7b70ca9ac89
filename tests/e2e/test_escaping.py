"""No name from a binary reaches the terminal as anything but text, or breaks the JSON."""
import json
import os
import re
import shutil
import subprocess
import unicodedata

import pytest

from harness import SYMTAP, made_once, sh

# Compilers take no such names, so the placeholder is swapped for them in the finished program.
HOSTILE = "\x1b[2J\x07\r\nFORGED\x9b\u202e\u200f\"\\".encode() + b"\x9b\xff"
MARK = "Q" * len(HOSTILE)
SOURCE = f"""
#include <sys/sdt.h>
enum kind_{MARK} {{ first_{MARK}, second_{MARK} }};
typedef struct item_{MARK} {{ int count_{MARK}; enum kind_{MARK} kind; }} item_t;
int global_{MARK} = 5;
static inline __attribute__((always_inline)) int inner_{MARK}(int value_{MARK})
{{
    return value_{MARK} + global_{MARK}; /* {MARK} */
}}
int visit_{MARK}(item_t *item, int extra_{MARK})
{{
    DTRACE_PROBE1(provider_{MARK}, marker_{MARK}, extra_{MARK});
    return inner_{MARK}(item->kind);
}}
int main(void)
{{
    return visit_{MARK}(&(item_t){{3, second_{MARK}}}, 7) != 6;
}}
"""


def hostile(text):
    return text.encode().replace(MARK.encode(), HOSTILE)


@pytest.fixture(scope="module")
def folder():
    def make(out):
        (out / f"file_{MARK}.c").write_text(SOURCE)
        sh("gcc", "-g", "-o", "plain", f"file_{MARK}.c", cwd=out)
        (out / f"link_{MARK}").touch()
        sh("objcopy", "--strip-debug", f"--add-gnu-debuglink=link_{MARK}", "plain", "bare", cwd=out)
        sh("gcc", "-g", "-gsplit-dwarf", "-o", "split", f"file_{MARK}.c", cwd=out)
        for name in ("plain", "bare", "split"):
            (out / name).write_bytes((out / name).read_bytes().replace(MARK.encode(), HOSTILE))
        (out / os.fsdecode(hostile(f"file_{MARK}.c"))).write_bytes(hostile(SOURCE))
        # The kernel names a thread after its file.
        shutil.copy(out / "plain", out / os.fsdecode(HOSTILE))
        (out / "prog").symlink_to(os.fsdecode(HOSTILE))
    return made_once("hostile-names", make)


def run(folder, *arguments, status=0):
    """Checks both streams, and returns them as text."""
    done = subprocess.run([SYMTAP, *arguments], capture_output=True, cwd=folder, timeout=300)
    assert done.returncode == status, done.stderr
    out, err = done.stdout.decode(), done.stderr.decode()
    assert not [c for c in out + err if unicodedata.category(c) in ("Cc", "Cf") and c != "\n"]
    assert not re.search(r"^\s*FORGED", out + err, re.M)
    return out, err


LISTINGS = [("funcs",), ("files",), ("lines", "visit_*"), ("lines", "inner_*"), ("vars", "inner_*"),
            ("usdt",), ("type", "item_t"), ("disasm", "visit_*"), ("resolve", "visit_* $vars"),
            ("info",), ("index",)]


@pytest.mark.parametrize("words", LISTINGS, ids=" ".join)
def test_listings(folder, words):
    arguments = words[0], b"./" + HOSTILE, *words[1:]
    assert r"\x1b[2J" in run(folder, *arguments)[0]
    objects = [json.loads(line) for line in run(folder, *arguments, "--json")[0].splitlines()]
    assert r"\u001b[2J" in json.dumps(objects)


def test_json_gives_the_name_back(folder):
    [found] = map(json.loads, run(folder, "funcs", "--json", "prog", "visit_*")[0].splitlines())
    assert found["name"] == "visit_" + HOSTILE.decode(errors="backslashreplace")


def test_the_cache_listing(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SYMTAP_CACHE_DIR", str(tmp_path / "cache"))
    run(folder, "index", b"./" + HOSTILE)
    assert r"\x1b[2J" in run(folder, "cache")[0]
    assert "\x1b[2J" in json.loads(run(folder, "cache", "--json")[0])["path"]


@pytest.mark.parametrize("words, status", [
    (("vars", "prog", "*.c:3"), 1), (("resolve", "prog", "visit_* item->count"), 1),
    (("vars", "bare", "visit_*"), 1), (("funcs", "-v", "split"), 0),
    (("export", "bpftrace", "prog", "visit_*"), 1)],
    ids=lambda value: " ".join(value) if isinstance(value, tuple) else "")
def test_warnings_and_errors(folder, words, status):
    assert r"\x1b" in run(folder, *words, status=status)[1]


@pytest.mark.parametrize("tool", ["tracefs", "perf", "bpftrace"])
def test_exports(folder, tool):
    assert "extra_" in run(folder, "export", tool, "plain", "visit_*")[0]


@pytest.mark.parametrize("control", ["\x9b".encode(), "\u202e".encode(), b"\x9b"])
def test_an_export_refuses_a_path_with_a_control(folder, tmp_path, control):
    (tmp_path / "link").symlink_to(
        shutil.copy(folder / "plain", tmp_path / os.fsdecode(b"a" + control)))
    assert "no quoting" in run(tmp_path, "export", "perf", "link", "main", status=1)[1]


PROBES = "visit_* $vars, *item, $comm", "inner_*", "usdt:marker_*"


@pytest.mark.parametrize("options", [("--stack",), ("--format", "folded")], ids=" ".join)
def test_traces_as_text(folder, options):
    assert r"\x1b[2J" in run(folder, "trace", "-v", *options, *PROBES, "--", b"./" + HOSTILE)[0]


def test_traces_as_json(folder):
    out, _ = run(folder, "trace", "--json", "--stack", *PROBES, "--", b"./" + HOSTILE)
    assert "\x1b[2J" in json.loads(out.splitlines()[0])["function"]
    assert [json.loads(line) for line in out.splitlines()][-1]["hits"] == len(PROBES)
    out, _ = run(folder, "trace", "--format", "perfetto", "--stack", *PROBES, "--", b"./" + HOSTILE)
    assert r"\u001b[2J" in json.dumps(json.loads(out))
