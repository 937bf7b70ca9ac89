"""Programs from Debian's source packages, and how often gcov says that their lines run."""
import json
import re
import shlex
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness import UNPACKED, sh

SOURCES = UNPACKED / "sources"
WORKLOADS = Path(__file__).resolve().parent / "workloads"


@dataclass(frozen=True)
class RealProgram:
    """`sources` are patterns under SOURCES. Each of `runs` is the arguments of one run, which must
    take the same path in every build."""
    name: str
    sources: list
    runs: list
    flags: str = ""
    leaves_out: str = "^$"
    driver: str = ""  # a main of ours, in C++
    resized: tuple = ()  # (a file's name, the size of its test data as written, a smaller one)

    def files(self):
        found = sorted(path for pattern in self.sources for path in SOURCES.glob(pattern))
        return [path for path in found if not re.search(self.leaves_out, path.name)]

    def compiled_file(self, path, folder):
        """A resized copy still speaks of the original's lines."""
        if not self.resized or path.name != self.resized[0]:
            return path
        name, written, smaller = self.resized
        text = path.read_text().replace(written, smaller)
        (folder / name).write_text(f'#line 1 "{path}"\n{text}')
        return folder / name

    def build(self, compiler, flags, folder):
        folders = {f"-I{path.parent}" for path in self.files()}
        driver = [WORKLOADS / self.driver] if self.driver else []
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(WORKLOADS / "catalog.xml", folder)  # bzip2 writes beside its input
        files = [self.compiled_file(path, folder) for path in self.files()]
        sh(compiler, "-g", "-w", *flags, *self.flags.split(), *sorted(folders), *files,
           *driver, "-lm", "-o", "prog", cwd=folder)

    def commands(self):
        return [["./prog", *shlex.split(run)] for run in self.runs]


PROGRAMS = [
    # Lua's hash seed and its cache of strings would depend on addresses.
    RealProgram("lua", ["lua5.4/src/*.c"], [f"{WORKLOADS}/work.lua"], leaves_out="luac",
                flags="-Dluai_makeseed(L)=0 -DSTRCACHE_N=1 -DSTRCACHE_M=1"),
    RealProgram("bzip2", ["bzip2/*.c"], leaves_out="recover|dlltest|mk251|spewG|unzcrash",
                runs=["-1 -k -f catalog.xml", "-d -c catalog.xml.bz2"]),
    RealProgram("zlib", ["zlib/*.c", "zlib/test/example.c"], [""],
                flags="-DHAVE_UNISTD_H -DMAX_WBITS=12 -DMAX_MEM_LEVEL=5",
                resized=("example.c", "10000*sizeof(int)", "6000")),
    RealProgram("cjson", ["cjson/cJSON.c", "cjson/test.c"], [""]),
    RealProgram("xml", ["tinyxml2/tinyxml2.cpp", "pugixml/src/pugixml.cpp"],
                [f"{WORKLOADS}/catalog.xml"], driver="xml.cc", flags="-DNDEBUG"),
]


def whole_statements(path):
    """The lines that neither continue a statement nor leave one unfinished. gcov counts a line
    again whenever control comes back to it from another line of the same statement. Its count for
    the head of an endless loop depends on whether gcc has put a nop there."""
    text = Path(path).read_text(errors="replace")
    hidden = r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|^\s*#(?:\\\n|[^\n])*'
    text = re.sub(hidden, lambda found: "\n" * found[0].count("\n"), text, flags=re.S | re.M)

    whole, depth, is_continued = set(), 0, False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        depth += line.count("(") - line.count(")")
        ends = depth <= 0 and bool(re.search(r"(?:[;{}:]|\belse|\bdo)$", line) or
                                   re.match(r"(?:\}? ?else )?(?:if|for|while|switch)\b.*\)$", line))
        is_endless = re.match(r"for ?\(;;\)|while ?\((?:1|true|True)\)|do\b", line)
        if ends and not is_continued and not is_endless and re.search(r"\w", line):
            whole.add(number)
        is_continued = not ends if line else is_continued
    return whole


@dataclass
class Coverage:
    lines: Counter  # by (path, line)
    functions: Counter  # calls, by (path, the line of its name)


def coverage(program, folder):
    """From gcc's unoptimized build."""
    for old in folder.glob("*.gcda"):
        old.unlink()
    program.build("g++" if program.driver else "gcc", ["-O0", "--coverage"], folder)
    for command in program.commands():
        sh("sh", "-c", '"$@" >/dev/null', "sh", *command, cwd=folder)

    found = Coverage(Counter(), Counter())
    reports = sh("gcov", "--json-format", "--stdout", *folder.glob("*.gcda"), cwd=folder)
    for file in (file for report in reports.splitlines() for file in json.loads(report)["files"]):
        path = file["file"]
        if not path.startswith(str(SOURCES)):
            continue
        whole = whole_statements(path)
        for line in file["lines"]:
            if line["line_number"] in whole:
                found.lines[path, line["line_number"]] += line["count"]
        for function in file["functions"]:
            found.functions[path, function["start_line"]] += function["execution_count"]
    return found
