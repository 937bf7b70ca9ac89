"""Asks perf probe for the plain variables that gdb reads, on a sample of the same sites."""
import random
import re
import subprocess
import tempfile
from pathlib import Path

from harness import build_id, file_offset, sh


def perf(home, *arguments):
    # perf mounts tracefs if it is missing, and fills ~/.debug.
    return subprocess.run(["unshare", "-m", "perf", "--buildid-dir", home, "probe", *arguments],
                          capture_output=True, text=True, timeout=300)


def functions(target):
    """(address, name), from the debug file if there is one. perf takes no bare address."""
    identity = build_id(target)
    debug = Path(f"/usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
    rows = re.findall(r"^(\w+) [tTW] ([\w.]+)$", sh("nm", debug if debug.exists() else target),
                      re.MULTILINE)
    return [(int(address, 16), name) for address, name in rows]


def sample(target, read, size):
    """(sites, variables that gdb reads, that symtap reads, that perf probe can define)"""
    addresses = random.Random(1).sample(sorted(read), min(size, len(read)))
    defined, symbols = 0, functions(target)
    with tempfile.TemporaryDirectory() as home:
        for address in addresses:
            offset = file_offset(target, address)
            start, symbol = max(pair for pair in symbols if pair[0] <= address)
            for name in read[address]:
                answer = perf(home, "-x", target, "--definition",
                              f"{symbol}+{address - start} {name}").stdout
                defined += bool(re.search(rf":{offset:#x} {name}\w*=", answer))
    values = [is_read for address in addresses for is_read in read[address].values()]
    return len(addresses), len(values), sum(values), defined
