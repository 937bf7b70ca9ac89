"""The ELF files of the installed packages, and what dpkg and readelf say of them."""
import os
import re
from dataclasses import dataclass

from harness import sh


def packaged_paths():
    packages = sh("dpkg-query", "-W", "-f", "${binary:Package}\n").split()
    listed = sh("dpkg-query", "-L", *packages, errors="surrogateescape")
    return sorted({path for path in listed.splitlines() if path.startswith("/")})


def is_elf(path):
    if os.path.islink(path) or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


@dataclass(frozen=True)
class Export:
    name: str
    version: str  # "", "@VER" or "@@VER"
    offset: int
    size: int
    is_ifunc: bool

    @property
    def spelling(self):
        return self.name + self.version


class Description:
    """One run of readelf. It complains of some odd files, and describes them all the same."""

    def __init__(self, path):
        self.text = sh("sh", "-c", 'readelf -hlSnW --dyn-syms "$0" || true', path,
                       errors="replace", env={**os.environ, "LC_ALL": "C"})
        self.segments = [[int(number, 16) for number in row]
                         for row in re.findall(r"^ +LOAD +(\S+) (\S+) \S+ (\S+)", self.text, re.M)]

    def has(self, pattern):
        return re.search(pattern, self.text, re.M) is not None

    def refusal(self):
        """Why the file is no target, and the words in which symtap must say so; or None."""
        if self.has(r"^ +Class: +ELF32"):
            return "32-bit", "is a 32-bit ELF file"
        if self.has(r"^ +Data: .*big endian"):
            return "big-endian", "is a big-endian ELF file"
        if not self.has(r"^ +Machine: +(Advanced Micro Devices X86-64|AArch64)"):
            return "for another processor", " is for "
        if self.has(r"^ +Type: +REL "):
            return "object file", "is an object file that is not linked"
        if self.has(r"^ +Type: +CORE "):
            return "core dump", "is a core dump"
        if self.has(r"\] \S+ +NOBITS +(\w+ +){4}\w*X"):
            return "debug file", "is a debug file: it holds no code"
        return None

    def offset_of(self, address):
        return next((address - start + offset for offset, start, size in self.segments
                     if start <= address < start + size), None)

    def exports(self):
        rows = re.findall(r"^ *\d+: (\w+) +(\w+) (FUNC|IFUNC|<OS specific>: 10) +(?!LOCAL)\w+ +\w+ "
                          r"+(?:\[.*?\] +)?\d+ ([^@\n]+)(\S*)", self.text, re.M)
        return [Export(name, version, self.offset_of(int(address, 16)), int(size, 0),
                       kind != "FUNC") for address, size, kind, name, version in rows]

    def marker_count(self):
        return self.text.count("NT_STAPSDT")
