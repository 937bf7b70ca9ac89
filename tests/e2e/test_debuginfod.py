"""A real debuginfod. It listens on every interface, so it gets a network namespace of its own."""
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import build_id, listing, sh, symbol_addresses, symtap
from parcel import LINE, SOURCE, assert_readable, compile_in, refusal, split

URL = "http://127.0.0.1:8002"
DEAD_URL = "http://127.0.0.1:8003"


@dataclass
class Server:
    folder: Path  # what it serves
    enter: tuple  # runs a command in its namespace
    process: subprocess.Popen

    def wait_for(self, program):
        url = f"{URL}/buildid/{build_id(program)}/debuginfo"
        deadline = time.monotonic() + 120
        while subprocess.run([*self.enter, "busybox", "wget", "-Y", "off", "-qO-", url],
                             capture_output=True).returncode:
            assert self.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)

    def publish(self, program):
        """Serves the program, and strips the original."""
        shutil.copy(program, program.with_name("whole"))
        program.with_name("whole").rename(self.folder / build_id(program))
        sh("objcopy", "--strip-debug", program)
        self.wait_for(program)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    script = 'ip link set lo up && echo up && exec debuginfod -d :memory: -p 8002 -t 1 -F "$0" >&2'
    with open(f"{folder}.log", "w") as log, subprocess.Popen(
            ["unshare", "-n", "sh", "-c", script, folder], stdout=subprocess.PIPE, stderr=log,
            env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "HOME": str(folder)}) as process:
        try:
            assert process.stdout.readline() == b"up\n"
            yield Server(folder, ("nsenter", f"--net=/proc/{process.pid}/ns/net"), process)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def served(server, tmp_path_factory):
    program = compile_in(tmp_path_factory.mktemp("built"))
    server.publish(program)
    return program


@pytest.fixture
def client(server, tmp_path):
    """Options that run symtap beside the server, with empty caches."""
    def options(url=URL):
        return {"prefix": server.enter,
                "env": {"DEBUGINFOD_URLS": url, "no_proxy": "*",
                        "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads"),
                        "SYMTAP_CACHE_DIR": str(tmp_path / "cache")}}
    return options


def test_a_download_is_traced_and_kept(served, client):
    assert_readable(served, **client())
    assert_readable(served, **client(DEAD_URL))
    assert_readable(served, "--offline", **client())


def test_offline_asks_nobody_and_its_index_is_replaced_later(served, client):
    assert "--offline" in refusal(served, "--offline", **client())
    [bare] = listing("funcs", "--offline", served, "weigh", **client())
    [full] = listing("funcs", served, "weigh", **client())
    assert bare["address"] == full["address"] == symbol_addresses(served)["weigh"]
    assert (bare["file"], Path(full["file"]).name) == (None, "main.c")


def test_lines_show_source_that_only_the_server_has(served, client):
    options = client()
    hide = ("unshare", "-m", "sh", "-c",
            'mount --bind /dev/null "$0" && exec "$@"', str(served.with_name("main.c")))
    options["prefix"] += hide
    [line] = listing("lines", served, f"main.c:{LINE}", **options)
    assert line["source"].strip() == SOURCE.read_text().splitlines()[LINE - 1].strip()
    [line] = listing("lines", "--offline", served, f"main.c:{LINE}", **options)
    assert "source" not in line


def test_a_build_id_is_a_target(served, client):
    for spelling in (str.upper, str.lower):
        [found] = listing("funcs", f"buildid:{spelling(build_id(served))}", "weigh", **client())
        assert found["address"] == symbol_addresses(served)["weigh"]
    assert "does not have" in symtap("funcs", "buildid:" + "ab" * 20, status=1, **client()).err


def test_a_dead_server_is_told_from_a_missing_file(served, client):
    message = refusal(served, **client(DEAD_URL))
    assert f"{DEAD_URL} can't be reached" in message and "does not have" not in message
    assert_readable(served, **client())


def test_a_miss_is_not_remembered(server, served, client, tmp_path):
    whole = compile_in(tmp_path / "late")
    program = Path(shutil.copy(whole, tmp_path))
    sh("objcopy", "--strip-debug", program)
    assert f"{URL} answered, but does not have" in refusal(program, **client())
    server.publish(whole)
    assert_readable(program, **client())


@pytest.mark.parametrize("kind", ["junk", "another build", "cut"])
def test_a_wrong_download_is_rejected_and_not_kept(server, served, client, tmp_path, kind):
    """debuginfod itself serves nothing wrong, so these come from a file:// address."""
    wrong = tmp_path / "mirror/buildid" / build_id(served) / "debuginfo"
    right = (server.folder / build_id(served)).read_bytes()
    other = split(compile_in(tmp_path / "other", "-O1"), wrong).read_bytes()
    wrong.write_bytes({"junk": b"<html>Log in</html>", "another build": other,
                       "cut": right[:-200]}[kind])
    assert "rejected" in refusal(served, **client(f"file://{tmp_path}/mirror"))
    assert_readable(served, **client())


def test_a_plan_from_a_build_id_alone_runs_on_a_stripped_copy_without_network(served, client,
                                                                              tmp_path):
    plan, copy = tmp_path / "plan", tmp_path / "copy"
    symtap("plan", f"buildid:{build_id(served)}", "weigh round, p->label", "-o", plan, **client())
    sh("strip", "-o", copy, served)
    result = symtap("trace", "--json", "--plan", plan, "--", copy, prefix=("unshare", "-n"))
    assert result.values() == [(1, "box"), (2, "crate")]
