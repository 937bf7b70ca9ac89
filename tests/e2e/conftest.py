import os

import pytest

pytest.register_assert_rewrite("harness", "table")


def pytest_configure(config):
    if os.geteuid() != 0:
        raise pytest.UsageError("these tests attach real uprobes: run `make test`, which uses sudo")
