"""A real debuginfod. It listens on every interface, so it gets a network namespace of its own."""
import contextlib
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import SYMTAP, build_id, listing, parse_lines, sh, symbol_addresses, symtap
from ordinary_user import NOBODY
from parcel import LINE, SOURCE, assert_readable, compile_in, refusal, split
from service import started

URL = "http://127.0.0.1:8002"
DEAD_URL = "http://127.0.0.1:8003"
# Says its port, and then answers each request with the start of a file and no more.
STALLING = """
import socket
server, clients = socket.create_server(("127.0.0.1", 0)), []
print(server.getsockname()[1], flush=True)
while True:
    clients.append(server.accept()[0])
    clients[-1].recv(4096)
    clients[-1].sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 99999\\r\\n\\r\\n\\x7fELF")
    print("stalled", flush=True)
"""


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


@contextlib.contextmanager
def mock_beside(server, *certificate):
    script = Path(__file__).with_name("mock_debuginfod.py")
    with started([*server.enter, sys.executable, script, URL, *certificate],
                 stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


@pytest.fixture
def mock(server):
    """The address of a server that misbehaves in the way that is added to it."""
    with mock_beside(server) as url:
        yield url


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


SOURCE_LINE = SOURCE.read_text().splitlines()[LINE - 1].strip()


def source_shown(program, *arguments, prefix, env):
    """The text that `lines` shows when the source is not where it was compiled, and stderr."""
    hide = ("unshare", "-m", "sh", "-c",
            'mount --bind /dev/null "$0" && exec "$@"', str(program.with_name("main.c")))
    result = symtap("lines", "--json", *arguments, program, f"main.c:{LINE}", prefix=prefix + hide,
                    env=env)
    [line] = result.objects
    return line.get("source", "").strip(), result.err


def test_lines_show_source_that_only_the_server_has(served, client):
    assert listing("vars", served, "weigh", **client())
    assert source_shown(served, "--offline", **client()) == ("", "")
    assert source_shown(served, **client()) == (SOURCE_LINE, "")


@pytest.mark.parametrize("arguments, url", [(["--offline"], URL), (["--offline"], ""), ([], ""),
                                            ([], DEAD_URL)])
def test_what_another_client_downloaded_needs_no_server(served, client, arguments, url):
    options, wanted = client(), build_id(served)
    for request in (["debuginfo", wanted], ["executable", wanted],
                    ["source", wanted, served.with_name("main.c")]):
        sh(*options["prefix"], "debuginfod-find", *request, env=os.environ | options["env"])
    assert source_shown(served, *arguments, **client(url)) == (SOURCE_LINE, "")
    [found] = listing("funcs", *arguments, f"buildid:{wanted}", "weigh", **client(url))
    assert found["address"] == symbol_addresses(served)["weigh"]


def test_a_source_miss_is_not_remembered(served, client, mock):
    assert listing("vars", served, "weigh", **client())
    assert source_shown(served, **client(f"{mock}/404")) == ("", "")
    assert source_shown(served, **client()) == (SOURCE_LINE, "")


def test_another_clients_miss_is_not_believed(served, client, mock):
    options = client(f"{mock}/503")
    for request in (["debuginfo", served], ["source", served, served.with_name("main.c")]):
        assert subprocess.run([*options["prefix"], "debuginfod-find", *request],
                              env=os.environ | options["env"], capture_output=True).returncode
    assert source_shown(served, **client()) == (SOURCE_LINE, "")


@pytest.mark.parametrize("has_old_folder", [True, False])
def test_downloads_go_where_other_clients_put_them(served, client, tmp_path, has_old_folder):
    if has_old_folder:
        (tmp_path / ".debuginfod_client_cache").mkdir()
    at_home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": "", "DEBUGINFOD_CACHE_PATH": ""}
    options = client()
    options["env"] |= at_home
    theirs = sh(*options["prefix"], "debuginfod-find", "debuginfo", served,
                env=os.environ | options["env"]).strip()
    assert (".debuginfod_client_cache" in theirs) == has_old_folder
    assert_readable(served, "--offline", **options)

    os.unlink(theirs)
    assert_readable(served, **options)
    assert list(tmp_path.rglob("debuginfo")) == [Path(theirs)]


def test_root_keeps_out_of_a_users_old_folder(served, client, tmp_path):
    theirs = tmp_path / ".debuginfod_client_cache"
    theirs.mkdir()
    os.chown(theirs, NOBODY, NOBODY)
    options = client()
    options["env"] |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": "", "DEBUGINFOD_CACHE_PATH": ""}
    assert_readable(served, **options)
    assert not list(theirs.iterdir())


# How the mock behaves, and what must be said of it.
FAULTS = {
    "400": "answered HTTP 400",
    "401": "answered HTTP 401: it wants credentials",
    "403": "answered HTTP 403: access is denied",
    "429": "answered HTTP 429: too many requests",
    "500": "answered HTTP 500: the server failed",
    "503": "answered HTTP 503: the server failed",
    "204": "answered with neither a file nor an error",
    "cut": "broke off the download",
    "hang-up": "failed: Empty reply",
    "to-403": "answered HTTP 403",
    "to-login": "sent a file that was rejected",
    "to-loop": "redirects without end",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_not_remembered(served, client, mock, tmp_path, fault):
    options, cause = client(f"{mock}/{fault}"), f"{mock}/{fault} {FAULTS[fault]}"
    options["env"]["DEBUGINFOD_TIMEOUT"] = "2" if fault == "to-loop" else "60"
    message = refusal(served, **options)
    assert cause in message and "does not have" not in message
    assert cause in symtap("funcs", f"buildid:{build_id(served)}", status=1, **options).err
    assert not list((tmp_path / "downloads").glob("*/*"))

    assert listing("vars", served, "weigh", **client())
    text, warning = source_shown(served, **options)
    assert text == "" and cause in warning
    assert source_shown(served, **client()) == (SOURCE_LINE, "")


def test_a_fault_is_named_for_a_supplementary_file(client, mock, tmp_path):
    programs = [compile_in(tmp_path / name) for name in ("one", "two")]
    sh("dwz", "-m", tmp_path / "common", *programs)
    (tmp_path / "common").unlink()
    assert FAULTS["503"] in symtap("funcs", programs[0], **client(f"{mock}/503")).err


def test_the_way_forward_from_401_works(served, client, mock, tmp_path):
    options = client(f"{mock}/private")
    assert "DEBUGINFOD_HEADERS_FILE" in refusal(served, **options)
    (tmp_path / "headers").write_text("Authorization: Bearer sesame\n")
    options["env"]["DEBUGINFOD_HEADERS_FILE"] = str(tmp_path / "headers")
    assert_readable(served, **options)


def test_each_server_gets_its_own_cause(served, client, mock):
    causes = {f"{mock}/{fault}": FAULTS[fault] for fault in ("401", "cut", "503", "to-login")}
    causes |= {f"{mock}/404": "answered, but does not have", DEAD_URL: "can't be reached",
               "http://[127.0.0.1": "is not a URL",
               mock.replace("http", "https"): "has no trusted TLS connection"}
    message = refusal(served, **client(f"{mock}/401  {mock}/401/ ima:ignore " + " ".join(causes)))
    for url, cause in causes.items():
        assert message.count(f"{url} {cause}") == 1


@pytest.mark.parametrize("bad, good", [("503", "real"), ("cut", "last"), ("login", "last")])
def test_a_quick_bad_server_does_not_hide_a_good_one(served, client, mock, bad, good):
    assert listing("vars", served, "weigh", **client(f"{mock}/{bad} {mock}/{good}"))


def test_a_dead_server_does_not_stop_later_requests_to_another(server, client, tmp_path):
    """The program is on no server, but its library is."""
    library = compile_in(tmp_path / "library", "-shared", "-fPIC", "-Dmain=run")
    server.publish(library)
    sh("gcc", "-xc", "-", "-xnone", library, "-o", tmp_path / "main",
       input="int run(void); int main(void) { run(); }")
    assert_readable(tmp_path / "main", **client(f"{DEAD_URL} {URL}"))


def test_an_untrusted_certificate_is_named(server, served, client, tmp_path):
    pem = tmp_path / "own.pem"
    sh("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=127.0.0.1",
       "-keyout", pem, "-out", pem)
    with mock_beside(server, pem) as url:
        message = refusal(served, **client(url))
    assert f"{url} has no trusted TLS connection" in message and "certificate" in message


def test_a_file_over_the_size_limit_is_named(served, client):
    options = client()
    options["env"]["DEBUGINFOD_MAXSIZE"] = "100"
    assert f"{URL} has the file, but it is larger than" in refusal(served, **options)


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


def test_many_first_downloads_at_once(served, client):
    options = client()
    runs = [subprocess.Popen([*options["prefix"], SYMTAP, "funcs", "--json", served, "weigh"],
                             env=os.environ | options["env"], stdout=subprocess.PIPE, text=True)
            for _ in range(10)]
    answers = [parse_lines(run.communicate(timeout=300)[0]) for run in runs]
    assert [found["file"] for [found] in answers] == [str(served.with_name("main.c"))] * len(runs)


@pytest.fixture
def stalling(server):
    with started([*server.enter, sys.executable, "-c", STALLING], stdout=subprocess.PIPE,
                 text=True) as process:
        process.url = f"http://127.0.0.1:{int(process.stdout.readline())}"
        yield process


def test_a_stalled_download_times_out(served, client, stalling):
    options = client(stalling.url)
    options["env"]["DEBUGINFOD_TIMEOUT"] = "1"
    assert f"{stalling.url} timed out" in refusal(served, **options)
    assert listing("vars", served, "weigh", **client())


def test_a_killed_download_is_not_used_and_is_cleared_away(served, client, stalling, tmp_path):
    options = client(stalling.url)
    with started([*options["prefix"], SYMTAP, "info", served],
                 env=os.environ | options["env"] | {"DEBUGINFOD_TIMEOUT": "600"}):
        assert stalling.stdout.readline() == "stalled\n"
    folder = tmp_path / "downloads" / build_id(served)
    [part] = folder.iterdir()
    os.utime(part, (1, 1))
    assert listing("vars", served, "weigh", **client())
    assert [path.name for path in folder.iterdir()] == ["debuginfo"]


def test_a_download_to_a_full_disk_blames_the_disk(served, client, tmp_path):
    options = client()
    (tmp_path / "downloads").mkdir()
    options["prefix"] += ("unshare", "-m", "sh", "-c",
                          'mount -t tmpfs -o mode=700,size=16k none "$0" && exec "$@"',
                          str(tmp_path / "downloads"))
    assert f"can't be saved in {tmp_path}/downloads" in refusal(served, **options)


@pytest.mark.parametrize("planted", ["folder", "link", "folder of the build"])
def test_root_keeps_out_of_a_users_downloads(server, served, client, tmp_path, planted):
    """The user offers a debug file with the right build-id, in which a variable is renamed."""
    theirs, downloads = tmp_path / "theirs", tmp_path / "downloads"
    forged = theirs / build_id(served) / "debuginfo"
    forged.parent.mkdir(parents=True)
    forged.write_bytes((server.folder / build_id(served)).read_bytes().replace(b"round", b"false"))
    if planted == "link":
        downloads.symlink_to(theirs)
    else:
        theirs = theirs.rename(downloads)
    os.lchown(downloads / build_id(served) if "build" in planted else downloads, NOBODY, NOBODY)
    before, options = sorted(theirs.rglob("*")), client()
    options["env"]["XDG_CACHE_HOME"] = str(tmp_path / "own")
    result = symtap("vars", served, "weigh", status=None, **options)
    assert "false" not in result.out and sorted(theirs.rglob("*")) == before
    assert "another user" in result.err if "build" in planted else "round" in result.out
