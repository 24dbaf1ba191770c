"""The manual quotes messages, and must not outlive them."""

import ast
import re

from slipway.config.check_names import SKIPPABLE
from tests.support import ROOT


def everything_said():
    for file in (ROOT / "slipway").rglob("*.sh"):
        yield file.read_text()
    for file in [*(ROOT / "slipway").rglob("*.py"), *(ROOT / "components").rglob("*.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_troubleshooting_goes_by_words_that_users_see():
    tables = re.findall(
        r"^\| Words \|.*?\n\n", (ROOT / "docs/troubleshooting.md").read_text(), re.DOTALL | re.MULTILINE
    )
    quoted = [
        words for table in tables for row in table.splitlines()[2:-1] for words in row.split("|")[1].split("`")[1::2]
    ]
    said = "\n".join(everything_said())
    assert len(quoted) > 50
    assert [words for words in quoted if words not in said] == []


def test_every_check_that_can_be_skipped_is_documented():
    page = (ROOT / "docs/preflight.md").read_text()
    assert [name for name in SKIPPABLE if f"`{name}`" not in page] == []


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert [link for link in links if not link.exists()] == []
