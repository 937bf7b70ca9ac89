"""The cache command, and the cap on the cache's size."""
import pytest

from harness import build, listing, symtap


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
