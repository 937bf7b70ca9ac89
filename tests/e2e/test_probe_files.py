"""Files of probes: every line is read, and an error says which."""
import pytest

from harness import build, listing, symtap

TEXT = "# prices\nserver.c:42 n\n\nhandle req->path\n"
COMMANDS = {"resolve": ["resolve"], "plan": ["plan", "-o", "/dev/null"],
            "export": ["export", "tracefs"], "trace": ["trace", "-x"]}


@pytest.fixture
def program():
    return build("server", "gcc -Og -g")


def saved(folder, content):
    (folder / "probes").write_bytes(content)
    return folder / "probes"


@pytest.mark.parametrize("content", [
    TEXT.encode("utf-16"), b"\xfe\xff" + TEXT.encode("utf-16-be"),
    TEXT.replace("\n", "\r").encode(),
    "".join(f"\ufeff{line}" for line in TEXT.splitlines(True)).encode(), TEXT.strip().encode(),
], ids=["UTF-16", "big-endian", "CR", "joined", "no last line end"])
def test_other_ways_to_save_it(program, tmp_path, content):
    sites = listing("resolve", program, "-f", saved(tmp_path, content))
    assert [site["variables"][0]["name"] for site in sites] == ["n", "req->path"]


def test_a_nul_is_refused_with_its_line(program, tmp_path):
    path = saved(tmp_path, b"main\r\nhandle\0\r\nserver.c:42\r\n")
    assert f"{path}:2: there is a NUL" in symtap("resolve", program, "-f", path, status=2).err


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("mistake", ["handle req->pth", "hnadle", "server.c:42 n +"])
def test_an_error_names_the_file_and_line(program, tmp_path, command, mistake):
    path = saved(tmp_path, f"# first\r\nhandle req\r\n\r\n{mistake}\r\n".encode())
    result = symtap(*COMMANDS[command], program, "-f", path, status=None)
    assert result.status and f"symtap: {path}:4: " in result.err


@pytest.mark.parametrize("probe, cause", [
    ("handle if req->path == “/cart”", "curly quote (“)"), ("‘handle’", "curly quote (‘)"),
    ("handle req–>path", "long dash (–)")])
def test_what_a_word_processor_made_of_it_is_named(program, probe, cause):
    result = symtap("resolve", program, probe, status=None)
    assert result.status and cause in result.err


def test_a_curly_quote_inside_a_string_is_only_text(program):
    probe = 'handle req->pth if req->path == "“"'
    assert "curly" not in symtap("resolve", program, probe, status=1).err
