"""The cache command, the cap on the cache's size, and whose cache root uses."""
import os

import pytest

from harness import build, listing, symtap
from ordinary_user import NOBODY


@pytest.fixture
def cache(tmp_path):
    return {"SYMTAP_CACHE_DIR": str(tmp_path / "cache")}


def cached(env):
    return [entry["path"] for entry in listing("cache", env=env)]


def test_the_least_recently_used_goes_first(cache):
    first, second, third = (str(build("server", f"gcc -O{level} -g")) for level in (0, 1, 2))
    for program in (first, second, first):
        symtap("funcs", program, env=cache)
    sizes = [entry["bytes"] for entry in listing("cache", env=cache)]
    symtap("funcs", third, env={**cache, "SYMTAP_CACHE_SIZE": str(sum(sizes) + min(sizes) // 2)})
    assert sorted(cached(cache)) == sorted([first, third])


def test_prune_and_clear_remove_only_what_is_symtaps(cache, tmp_path):
    symtap("index", build("server", "gcc -O0 -g"), env=cache)
    (tmp_path / "cache/notes.index").write_text("mine")
    symtap("cache", "prune", env=cache)
    assert len(cached(cache)) == 1
    symtap("cache", "prune", env={**cache, "SYMTAP_CACHE_SIZE": "1K"})
    assert cached(cache) == []
    symtap("index", build("server", "gcc -O0 -g"), env=cache)
    symtap("cache", "clear", env=cache)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["notes.index"]


def test_a_folder_that_others_can_write_is_not_used(cache, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache").chmod(0o777)
    result = symtap("funcs", build("server", "gcc -O0 -g"), "handle", env=cache)
    assert "handle" in result.out and "another user" in result.err
    assert not list((tmp_path / "cache").iterdir())


def folder_of_nobody(path):
    path.mkdir()
    os.chown(path, NOBODY, NOBODY)
    return path


def link_of_nobody(link, target):
    link.symlink_to(target)
    os.lchown(link, NOBODY, NOBODY)


def names_under(folder):
    return sorted(path.name for path in folder.rglob("*"))


@pytest.mark.parametrize("planted", [None, ".cache", ".cache/symtap"])
@pytest.mark.parametrize("variable", ["HOME", "XDG_CACHE_HOME"])
def test_root_under_sudo_uses_its_own_home(tmp_path, variable, planted):
    home, precious = folder_of_nobody(tmp_path / "user"), tmp_path / "precious"
    precious.mkdir()
    if planted != ".cache":
        folder_of_nobody(home / ".cache")
    if planted:
        link_of_nobody(home / planted, precious)
    (tmp_path / "passwd").write_text(f"root:x:0:0::{tmp_path}/root:/bin/sh\n")
    before = names_under(home)
    result = symtap(
        "index", build("server", "gcc -O0 -g"),
        env={"SYMTAP_CACHE_DIR": "", "XDG_CACHE_HOME": "",
             variable: str(home if variable == "HOME" else home / ".cache")},
        prefix=("unshare", "-m", "sh", "-c", 'mount --bind "$0" /etc/passwd && exec "$@"',
                tmp_path / "passwd"))
    assert (result.err, names_under(home), names_under(precious)) == ("", before, [])
    assert list(tmp_path.glob("root/.cache/symtap/*.index"))


@pytest.mark.parametrize("name", ["", "new", "link", "link/new"])
def test_root_refuses_a_named_folder_that_a_user_controls(tmp_path, name):
    home, precious = folder_of_nobody(tmp_path / "user"), tmp_path / "precious"
    precious.mkdir()
    link_of_nobody(home / "link", precious)
    result = symtap("funcs", build("server", "gcc -O0 -g"), "handle",
                    env={"SYMTAP_CACHE_DIR": str(home / name)})
    assert "handle" in result.out and "another user" in result.err
    assert (names_under(home), names_under(precious)) == (["link"], [])


def test_root_follows_its_own_link(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to("disk")
    symtap("index", build("server", "gcc -O0 -g"),
           env={"SYMTAP_CACHE_DIR": str(tmp_path / "link/new")})
    assert list(tmp_path.glob("disk/new/*.index"))


@pytest.mark.parametrize("planted", ["link", "fifo", "another user's", "writable"])
def test_what_is_planted_as_an_entry_is_replaced(cache, tmp_path, planted):
    program, aside = build("server", "gcc -O0 -g"), tmp_path / "aside"
    symtap("index", program, env=cache)
    [index] = (tmp_path / "cache").iterdir()
    aside.write_bytes(index.read_bytes())
    before = aside.stat()
    if planted in ("link", "fifo"):
        index.unlink()
    {"link": lambda: index.symlink_to(aside), "fifo": lambda: os.mkfifo(index),
     "another user's": lambda: os.chown(index, NOBODY, NOBODY),
     "writable": lambda: index.chmod(0o666)}[planted]()
    assert len(cached(cache)) == 1
    assert [listing("info", program, env=cache)[0]["cached"] for _ in range(2)] == [False, True]
    assert aside.stat().st_ctime_ns == before.st_ctime_ns
