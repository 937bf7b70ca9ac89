"""Runs exported probes in the real tracefs, perf and bpftrace."""
import base64
import os
import re

from harness import sh

# Events are global, so each run has its own group, and removes it whatever happens. Runs take
# turns, since perf refuses an event's name that any group has.
PRELUDE = """
set -e
T=/sys/kernel/tracing
mountpoint -q $T || mount -t tracefs none $T
exec 9<$T
flock 9
clean() {
    [ ! -d $T/instances/$GROUP ] || rmdir $T/instances/$GROUP
    for event in $(grep -o "^p:$GROUP/[^ ]*" $T/uprobe_events); do
        echo "-${event#p}" >> $T/uprobe_events
    done
}
trap clean EXIT
"""
SCRIPTS = {
    "tracefs": """
dd if=probes bs=4096 status=none >> $T/uprobe_events
mkdir $T/instances/$GROUP
echo 1 > $T/instances/$GROUP/events/$GROUP/enable
./prog > /dev/null
cat $T/instances/$GROUP/trace
""",
    "perf": """
sh -e probes
perf record -q -N -B --no-bpf-event -e "$GROUP:*" -o data ./prog > /dev/null
perf script -i data
""",
    "bpftrace": "bpftrace probes -c ./prog",
}


def run_in(tool, exported, folder):
    """The values of each hit while folder/prog runs."""
    # As long as "symtap", so that lines keep their length.
    group = "t" + base64.b32encode(os.getpid().to_bytes(3, "big")).decode().rstrip("=")
    (folder / "probes").write_text(re.sub(r"(?<=^p:)symtap|(?<=-a ')symtap", group, exported,
                                          flags=re.M))
    out = sh("unshare", "-m", "sh", "-c", PRELUDE + SCRIPTS[tool], cwd=folder,
             env={**os.environ, "GROUP": group, "HOME": str(folder)})
    return [tuple(text or int(number) for text, number in re.findall(r'=(?:"(.*?)"|(\S+))', line))
            for line in out.splitlines() if re.search(r"\w_\d+: ", line)]
