"""Cut and corrupted files give what can be trusted, with a warning, or a clear error."""
import re
import struct
import zlib

import pytest

from cases import PARCELS
from harness import CAPPED, build, line_of, sh, symbol_addresses, symtap

FIXTURE = "debug-elsewhere"
LINE = line_of(FIXTURE, "weigh")
PROBE = f"main.c:{LINE} round, p->id, p->grams, p->label, p->size[2]"
# Where a section's header has its offset and its size.
OFFSET, SIZE = 24, 32


class Image:
    """An ELF file to tamper with. readelf says where things are."""

    def __init__(self, source, path):
        self.source, self.path = source, path
        self.bytes = bytearray(source.read_bytes())
        rows = re.findall(r"\[ *(\d+)\] (\S+) +\S+ +\S+ (\S+) (\S+)", sh("readelf", "-SW", source))
        self.sections = {name: (int(number), int(offset, 16), int(size, 16))
                         for number, name, offset, size in rows[1:]}

    def set_header(self, name, field, value):
        headers, = struct.unpack_from("<Q", self.bytes, 40)
        struct.pack_into("<Q", self.bytes, headers + 64 * self.sections[name][0] + field, value)

    def write(self, name, at, content):
        start = self.sections[name][1] + at
        self.bytes[start:start + len(content)] = content

    def references(self, attribute):
        """(entry's offset, its tag, the attribute's offset, its target) for each such attribute."""
        for line in sh("readelf", "--debug-dump=info", self.source).splitlines():
            if match := re.match(r" <\d+><(\w+)>: .*\(DW_TAG_(\w+)\)", line):
                entry, tag = int(match[1], 16), match[2]
            elif match := re.match(rf" +<(\w+)> +DW_AT_{attribute} *: <0x(\w+)>", line):
                yield entry, tag, int(match[1], 16), int(match[2], 16)

    def save(self):
        self.path.write_bytes(self.bytes)
        self.path.chmod(0o755)
        return self.path


def ask(command, *arguments):
    """Ends by itself, within the cap, and explains a failure."""
    result = symtap(command, "--json", "--no-cache", "-j2", *arguments, status=None, prefix=CAPPED)
    assert result.status in (0, 1), result.err
    assert result.status == 0 or re.search(r"^symtap: (?!warning)", result.err, re.M), result.err
    return result


def survey(program, sound, *options):
    """Asks everything, and fails on a wrong answer. Returns what was said if any was lacking."""
    addresses = symbol_addresses(sound)
    for function in ask("funcs", *options, program).objects:
        assert addresses.get(function["name"], function["address"]) == function["address"]
    for command, *subject in (["files"], ["info"], ["lines", "weigh"], ["vars", "main:*"],
                              ["disasm", "weigh"], ["type", "struct parcel"]):
        ask(command, *options, program, *subject)
    result = ask("trace", *options, PROBE, "--", program)
    for seen, right in zip(result.values(), PARCELS):
        assert all(value in (None, wanted) for value, wanted in zip(seen, right)), seen
    return None if result.values() == PARCELS else result.err


@pytest.fixture(name="image")
def plain_image(tmp_path):
    return Image(build(FIXTURE, "gcc -O2 -g -fno-ipa-icf"), tmp_path / "prog")


def test_the_survey_finds_a_sound_file_whole(image):
    assert survey(image.save(), image.source) is None
    assert ask("vars", image.path, "main:*").err == ""


@pytest.mark.parametrize("section", [".text", ".debug_info", ".debug_line", ".symtab", ".shstrtab"])
def test_a_program_that_is_cut(image, section):
    _, offset, size = image.sections[section]
    del image.bytes[offset + size // 2:]
    assert "is cut short" in survey(image.save(), image.source)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_debug_file_that_is_cut(image, tmp_path, share):
    debug = tmp_path / "prog.debug"
    sh("objcopy", "--only-keep-debug", image.source, debug)
    sh("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", image.source, image.path)
    assert survey(image.path, image.source) is None
    debug.write_bytes(debug.read_bytes()[:int(share * debug.stat().st_size)])
    assert str(debug) in survey(image.path, image.source)


@pytest.mark.parametrize("how", ["ends early", "is zeroed", "has a hole", "is noise"])
@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_a_damaged_section_is_reported(image, section, how):
    size = image.sections[section][2]
    if how == "ends early":
        image.set_header(section, SIZE, size // 2)
    elif how == "is zeroed":
        image.write(section, 0, bytes(size))
    else:
        filler = b"\0" if how == "has a hole" else b"\xfd"
        image.write(section, size * 2 // 3, filler * (size // 4))
    survey(image.save(), image.source)
    assert "damaged debug information" in ask("vars", image.path, "main:*").err


@pytest.mark.parametrize("section", [".debug_str", ".debug_line_str", ".debug_loclists"])
def test_damage_that_only_a_question_meets_is_reported(tmp_path, section):
    image = Image(build("optimized", "gcc -O2 -g"), tmp_path / "prog")
    image.set_header(section, SIZE, 20)
    assert "damaged debug information" in ask("vars", image.save(), "*").err


@pytest.mark.parametrize("field", [OFFSET, SIZE])
@pytest.mark.parametrize("section", [".debug_info", ".debug_str", ".symtab", ".eh_frame"])
def test_a_section_of_absurd_size_or_place(image, section, field):
    image.set_header(section, field, 2**63 - 8)
    survey(image.save(), image.source)
    assert "is cut short" in ask("funcs", image.path).err


def test_a_compressed_section_that_claims_an_absurd_size(tmp_path):
    image = Image(build(FIXTURE, "gcc -O2 -g -gz"), tmp_path / "prog")
    for size, words in ((2**64 - 1, "the limit"), (2**33, "the limit"), (2**20, "be inflated")):
        image.write(".debug_info", 8, struct.pack("<Q", size))
        assert words in survey(image.save(), image.source)


def test_a_section_that_truly_inflates_to_gigabytes_is_refused(tmp_path):
    image = Image(build(FIXTURE, "gcc -O2 -g -gz"), tmp_path / "prog")
    packer, zeros = zlib.compressobj(9), bytes(1 << 20)
    first, again = (packer.compress(zeros) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    size = 4096 * len(zeros)
    adler = struct.pack(">HH", size % 65521, 1)
    bomb = struct.pack("<QQQ", 1, size, 1) + first + again * 4095 + b"\x03\x00" + adler
    image.set_header(".debug_info", OFFSET, len(image.bytes))
    image.set_header(".debug_info", SIZE, len(bomb))
    image.bytes += bomb
    assert "the limit" in survey(image.save(), image.source)


def test_a_minidebug_section_that_is_no_elf_file(tmp_path):
    sound = build(FIXTURE, "gcc -O2 -g -fno-ipa-icf")
    sh(f"head -c 1M /dev/zero | xz -0 > {tmp_path}/mini", shell=True)
    sh("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini", sound, tmp_path / "prog")
    result = ask("trace", PROBE, "--", tmp_path / "prog")
    assert result.values() == PARCELS
    assert "damaged debug information" in result.err


CYCLES = [("values", "type", tag) for tag in ("typedef", "const_type", "pointer_type", "array_type",
                                              "enumeration_type", "member", "formal_parameter")]
CYCLES += [("optimized", "type", "array_type"), ("optimized", "upper_bound", None),
           ("optimized", "abstract_origin", None), ("optimized", "sibling", None)]


@pytest.mark.parametrize("fixture, attribute, tag", CYCLES)
def test_entries_that_refer_to_themselves(tmp_path, fixture, attribute, tag):
    image = Image(build(fixture, "gcc -O2 -g"), tmp_path / "prog")
    starts = [int(start, 16) for start in re.findall(
        r"Compilation Unit @ offset (\w+):", sh("readelf", "--debug-dump=info", image.source))]
    found = [row for row in image.references(attribute) if tag in (None, row[1])]
    assert found
    for entry, _, at, _ in found:
        unit = max(start for start in starts if start <= entry)
        image.write(".debug_info", at, struct.pack("<I", entry - unit))
    assert ask("vars", image.save(), "*:*").status == 0
    ask("resolve", image.path, "*:* $vars", "*%return")
    for type_ in ("node", "numbers", "pair"):
        ask("type", image.path, type_)
    if fixture == "optimized":
        ask("resolve", image.path, f"main.c:{line_of(fixture, 'vla')} squares[n][n], *&squares + n")
        assert ask("trace", "derived n, m", "--", image.path).values() == [(-5, 20)]


def test_a_struct_that_contains_itself(image):
    (record, _, _, _), = (row for row in image.references("sibling") if row[1] == "structure_type")
    for _, tag, at, _ in image.references("type"):
        if tag == "member":
            image.write(".debug_info", at, struct.pack("<I", record))
    result = ask("trace", "--max-depth", "32", "weigh round, *p", "--", image.save())
    assert [values[0] for values in result.values()] == [1, 2]
    assert ask("type", image.path, "struct parcel").status == 0


@pytest.mark.parametrize("at, damage", [(12, b"\xfd" * 64), (3, b"\x7f"), (0, bytes(200)),
                                        (1, b"\x01")], ids=["entries", "long", "zeros", "short"])
def test_what_is_sound_stays_usable(tmp_path, at, damage):
    """Of two units, the first is ruined: its entries, or the length in its header."""
    image = Image(build("values", "gcc -O2 -g"), tmp_path / "prog")
    image.write(".debug_info", at, damage)
    result = ask("trace", "scalars (int)$arg1, other.c::hidden", "--", image.save())
    assert result.values() == [(-5, 88), (6, 88)]
    assert "damaged debug information" in result.err


def test_a_damaged_file_is_indexed_once_and_always_warned_of(image):
    image.write(".debug_info", 100, b"\xfd" * 64)
    symtap("index", image.save())
    again = symtap("info", "--json", image.path)
    assert again.objects[0]["cached"] and "damaged debug information" in again.err


def addresses_in(image, source):
    """Where the file says that code starts: (section, offset, address)."""
    if source == "functions":
        pattern = r"DW_TAG_subprogram\)\n(?: {4}.*\n)*? +<(\w+)> +DW_AT_low_pc *: (\w+)"
        return [(".debug_info", int(at, 16), int(address, 16)) for at, address in re.findall(
            pattern, sh("readelf", "--debug-dump=info", image.source))]
    if source == "lines":
        program = sh("readelf", "--debug-dump=rawline", image.source)
        return [(".debug_line", int(at, 16) + 3, int(address, 16))
                for at, address in re.findall(r"\[(\w+)\].* set Address to (\w+)", program)]
    symbols = sh("readelf", "-sW", image.source).split("'.symtab'")[1]
    return [(".symtab", 24 * int(number) + 8, int(address, 16)) for number, address in re.findall(
        r"(\d+): (\w+) +[1-9]\d* FUNC", symbols)]


@pytest.mark.parametrize("how", ["gcc -O0 -g", "gcc -O2 -g", "clang -O2 -gdwarf-4"])
@pytest.mark.parametrize("source", ["functions", "lines", "symbols"])
def test_addresses_that_are_off_put_no_probe_inside_an_instruction(tmp_path, source, how):
    program = build("flow", how)
    if source == "symbols":
        sh("objcopy", "--strip-debug", program, tmp_path / "stripped")
        program = tmp_path / "stripped"
    starts = {int(address, 16) for address in re.findall(
        r"(?m)^ +(\w+):\t", sh("objdump", "-d", "--no-show-raw-insn", program))}
    image, sites = Image(program, tmp_path / "prog"), []
    for shift in (1, 2, 3, 5, 9):
        for section, at, address in addresses_in(image, source):
            image.write(section, at, struct.pack("<Q", address + shift))
        for point in ("*", "*%return", "main.c:*"):
            sites += ask("resolve", image.save(), f"{point} $pid").objects
    assert sites
    assert not [site for site in sites if site["address"] not in starts]
