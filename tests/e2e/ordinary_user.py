"""Runs symtap without privileges."""
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import SYMTAP, Result

NOBODY = 65534


def symtap_as_nobody(*arguments, has_home=True):
    """Runs a copy, since the checkout may be in a folder that only its owner can enter."""
    with tempfile.TemporaryDirectory() as home:
        shutil.chown(home, NOBODY, NOBODY)
        copy = Path(shutil.copy(SYMTAP, home))
        copy.chmod(0o755)
        done = subprocess.run([copy, *arguments], capture_output=True, text=True, timeout=300,
                              user=NOBODY, group=NOBODY, extra_groups=[], cwd=home,
                              env={"PATH": "/usr/bin:/bin", **({"HOME": home} if has_home else {})})
    return Result(done.returncode, done.stdout, done.stderr)
