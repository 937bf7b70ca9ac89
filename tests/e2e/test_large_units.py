"""Looking a name up does not cost a walk over its unit."""
import resource

from harness import SYMTAP, sh

ENUMERATIONS = 20000


def seconds_to_resolve(program, lookups):
    probes = [f"main LAST_{ENUMERATIONS - 1 - i}" for i in range(lookups)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    sh(SYMTAP, "resolve", program, *probes)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def test_a_unit_is_walked_once_for_many_enumerators(tmp_path):
    lines = [f"enum {{ LAST_{i} = {i} }};" for i in range(ENUMERATIONS)]
    (tmp_path / "main.c").write_text("\n".join([*lines, "int main(void) { return 0; }\n"]))
    sh("gcc", "-g", "-fno-eliminate-unused-debug-types", "-o", "prog", "main.c", cwd=tmp_path)

    one = seconds_to_resolve(tmp_path / "prog", 1)
    assert seconds_to_resolve(tmp_path / "prog", 1000) < 10 * one + 0.5
