"""The tests' own layout: folders mirror the product's packages, and helpers are shared through tests/support/."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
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
    mirrors.remove(Path("platforms/toy"))  # A platform that the product must not know.
    assert len(mirrors) > 1
    assert {str(folder) for folder in mirrors if not (ROOT / "slipway" / folder / "__init__.py").exists()} == set()


@pytest.fixture(scope="module")
def imports():
    """Those inside functions and under TYPE_CHECKING too."""
    graph = grimp.build_graph("slipway", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_file_of_the_product_is_in_an_import_cycle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) > 300


def test_no_platform_imports_another_and_shared_code_imports_none(imports):
    """It goes by the folders, so that it holds for a new platform with no edit."""
    folders = {f"slipway.platforms.{it.parent.name}." for it in ROOT.glob("slipway/platforms/*/platform.py")}
    found = {
        module
        for module, imported in imports.items()
        for folder in folders
        if not module.startswith((folder, "slipway.components."))
        and any(f"{it}.".startswith(folder) for it in imported)
    }
    assert found == {"slipway.cli.image", "slipway.cli.main"}  # `slipway image` is aws-kubeadm's own command.
