"""The tests' own layout: folders mirror the product's packages, and helpers are shared through tests/support/."""

import ast
import re

import pytest

from tests.support import ROOT

TESTS = ROOT / "tests"
MIRROR_NOTHING = {"support", "compat", "e2e", "localcloud", "tools"}


def imported_test_modules(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module or ''}.{alias.name}" for alias in node.names]
    return [name for name in names if re.search(r"(^|\.)test_", name)]


@pytest.mark.parametrize(
    "source",
    [
        "import tests.aws.test_plan",
        "from tests.aws import test_plan as plan",
        "from tests.aws.test_plan import LIVE",
        "from .test_plan import LIVE",
        "def late():\n    from . import test_plan",
    ],
)
def test_every_way_to_import_a_test_module_is_seen(source):
    assert imported_test_modules(source)


def test_nothing_imports_a_test_module():
    files = [*TESTS.rglob("*.py"), *(ROOT / "tools").rglob("*.py")]
    found = {str(file.relative_to(ROOT)): names for file in files if (names := imported_test_modules(file.read_text()))}
    assert found == {}, "Move what they share to tests/support/."


def test_each_folder_mirrors_a_package():
    folders = {file.parent.relative_to(TESTS) for file in TESTS.rglob("*.py")}
    mirrors = {folder for folder in folders if not MIRROR_NOTHING.intersection(folder.parts[:1])}
    assert len(mirrors) > 1
    assert {str(folder) for folder in mirrors if not (ROOT / "slipway" / folder / "__init__.py").exists()} == set()
