"""The runner works as a library, and gives the records that the unit tests start from."""
from pathlib import Path

import pytest

from harness import FIXTURES, SYMTAP, build, sh

RECORDER = Path(SYMTAP).parent / "tests/recorder/record"
RECORDS = sorted((FIXTURES / "recorded-hits/records").iterdir())


@pytest.mark.parametrize("recorded", RECORDS, ids=lambda path: path.name)
def test_the_kernel_gives_the_recorded_records(recorded, tmp_path):
    plan = (FIXTURES / f"released-plans/plans/{recorded.name}.hex").read_text()
    (tmp_path / "plan").write_bytes(bytes.fromhex(plan))
    printed = sh(RECORDER, tmp_path / "plan", build("released-plans"))

    # Tallies come in no order. A hit has its position in its time.
    assert sorted(printed.splitlines()) == sorted(recorded.read_text().splitlines())


def test_the_runner_links_nothing_that_formats():
    symbols = sh("nm", "--defined-only", RECORDER).split()
    assert "run_next_hit" in symbols
    assert not {"decode_event", "json_string", "output_add"} & set(symbols)
