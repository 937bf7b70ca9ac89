"""The recipes of docs/recipes.md."""
import errno
import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import FIXTURES, PYTHON, build, line_of, marks, sh, symtap, trace
from service import CONTAINER, PIPES, only_child, service, started, traced, tracing

JOB = FIXTURES / "service/job.py"


def test_commands_of_a_running_bash(tmp_path):
    bash = shutil.copy("/bin/bash", tmp_path)
    assert ".debug_info" not in sh("readelf", "-SW", bash)
    with started([bash], env={"PATH": "/usr/bin"}, **PIPES) as shell:
        print("echo ready", file=shell.stdin, flush=True)
        shell.stdout.readline()
        with tracing("--json", "-p", shell.pid, "--follow", "--count",
                     "shell_execve path=$arg1/s") as tracer:
            shell.communicate("ls; date; ls / | cat; ls; date; exit\n")
            rows = tracer.wait().of_type("count")
    assert [(row["values"]["path"], row["count"]) for row in rows] == [
        ("/usr/bin/ls", 3), ("/usr/bin/date", 2), ("/usr/bin/cat", 1)]


def test_why_a_call_failed_in_c(tmp_path):
    paths = {"/etc/passwd/x": "ENOTDIR", str(tmp_path): "EISDIR", f"{tmp_path}/no/x": "ENOENT"}
    script = "; ".join(f"echo hello > {path}" for path in [*paths, tmp_path / "file"])
    result = trace(shutil.copy("/bin/bash", tmp_path), "--rich",
                   "open%return path=@entry($arg1)/s, errno if (int)$return < 0",
                   args=["-c", script], env={"LC_ALL": "C"})

    # bash also tries to open a terminal.
    assert [hit for hit in result.values() if hit[0] != "/dev/tty"] == list(paths.items())
    for path, name in paths.items():
        assert f"{path}: {os.strerror(getattr(errno, name))}" in result.err


def test_where_go_allocates_and_parks():
    out = symtap("trace", "--format", "folded", "runtime.mallocgc", "runtime.gopark", "--",
                 build("go-values", "go -trimpath")).out
    stacks = {stack: int(count) for stack, count in (r.rsplit(" ", 1) for r in out.splitlines())}
    main = "runtime.goexit;runtime.main;main.main"
    assert stacks[f"runtime.mallocgc;{main};main.allocate;runtime.makeslice;runtime.mallocgc"] == 5
    assert stacks[f"runtime.gopark;{main};main.wait;time.Sleep;runtime.gopark"] == 5
    assert all(stack.split(";")[0] == stack.split(";")[-1] for stack in stacks)


def test_why_a_go_call_failed():
    program = build("go-orders", "go -trimpath")
    result = trace(program, "--rich", "main.fill%return id=@entry(id), $return if $return != nil",
                   "os.Stat%return name=@entry(name), err=$return.1 if $return.1 != nil")
    messages = sh(program, "loudly").splitlines()
    assert [(id_, error["message"]) for id_, error in result.values(0)] == [
        (1, messages[0]), (2, messages[1])]

    ((name, error),) = result.values(1)
    assert error["value"] == {
        "Op": "stat", "Path": name, "Err": {"type": "syscall.Errno", "value": "ENOENT"}}
    assert f"stat {name}: no such file" in messages[1]


def test_why_a_rust_call_failed():
    program = build("rust-config", "rustc --edition=2021 -g")
    result = trace(program, "--rich",
                   "config::load%return @entry(path), $return.Err.0 if $return == Err",
                   "config::load%return @entry(path) if $return.Err.0.os == EISDIR")
    assert result.values(0) == [
        ("/no/such.conf", {"os": "ENOENT"}), ("/etc", {"os": "EISDIR"}),
        ("nul\0.conf", {"kind": "InvalidInput", "message": "data provided contains a nul byte"})]
    assert result.values(1) == [("/etc",)]


def test_latency_of_a_libc_function():
    with service() as running:
        (row,) = traced(running, ["nap 0", "nap 9"], "--hist", "usleep%span").of_type("histogram")
    assert (row["of"], row["count"]) == ("$duration", 40)
    # A sleep is never shorter than asked for, however busy the machine is.
    assert sum(bucket["count"] for bucket in row["buckets"] if bucket["high"] >= 9e6) >= 20
    assert row["sum"] >= 20 * 9e6


def is_serving(pid, path):
    """The server says nothing, but it maps libc only once it has been started."""
    return (os.readlink(f"/proc/{pid}/exe") == path
            and "libc.so" in Path(f"/proc/{pid}/maps").read_text())


def test_local_of_a_server_in_a_container(tmp_path):
    script = (f"mount -t tmpfs none {tmp_path} && cp {build('server', 'gcc -O2 -g')} {tmp_path} && "
              f"echo && exec {tmp_path}/prog forever")
    with started([*CONTAINER, "sh", "-c", script], **PIPES) as container:
        container.stdout.readline()
        pid = only_child(container.pid)
        while not is_serving(pid, f"{tmp_path}/prog"):
            os.sched_yield()
        hits = symtap("trace", "--json", "-p", pid, "--stack", "-n", 4,
                      f"{marks('server')['record']} n, req->path if n > 100").hits
    assert Counter(tuple(hit["values"].values()) for hit in hits) == {
        (130, "/cart"): 2, (250, "/checkout"): 2}
    for hit in hits:
        assert [frame["function"] for frame in hit["stack"]][:2] == ["handle", "main"]
        assert (hit["pid"], hit["stack"][0]["line"]) == (pid, line_of("server", "record"))


@pytest.fixture
def python(tmp_path):
    """A copy: other tests probe the original's lines, and the kernel would then refuse a marker's
    semaphore on the same instruction."""
    return shutil.copy(PYTHON, tmp_path)


def test_python_functions(python):
    result = trace(python, "--count",
                   f'usdt:function__entry file=$arg1/s, function=$arg2/s if $arg1 == "{JOB}"',
                   args=["-S", JOB])
    assert {tuple(row["values"].values()): row["count"] for row in result.of_type("count")} == {
        (str(JOB), "tangle"): 3, (str(JOB), "sweep"): 3}


def test_python_collections(python, tmp_path):
    out = symtap("trace", "--format", "perfetto", "-o", tmp_path / "gc.json",
                 "usdt:gc__start ~~ usdt:gc__done generation=$arg1", "--", python, "-S", JOB).out
    events = json.loads((tmp_path / "gc.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    generations = [event["args"]["generation"] for event in slices]
    # The interpreter's shutdown adds full collections that the job can't count.
    young, middle, full = map(int, out.split())
    assert generations[:young + middle + full] == [0] * young + [1] * middle + [2] * full
    assert set(generations[young + middle:]) == {2}
    assert all(a["ts"] < a["ts"] + a["dur"] < b["ts"] for a, b in zip(slices, slices[1:]))
