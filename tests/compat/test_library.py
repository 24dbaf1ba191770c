"""The names that docs/library.md has made public."""

from importlib import import_module

import pytest

from tests.compat import pins


@pytest.mark.parametrize("line", pins.lines("library.txt"))
def test_a_public_name_imports(line):
    module, name = line.split()
    assert hasattr(import_module(module), name)
