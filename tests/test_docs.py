"""The manual quotes messages, paths and a stack file, and must not outlive them."""

import ast
import re

import pytest

from slipway.config.check_names import SKIPPABLE
from tests.support import ROOT
from tests.support.config import check_file

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])
# A path in backticks is taken for this repository's if it starts with one of these.
FOLDERS = ".ci components docs examples localcloud permissions policy slipway stacks tests tools"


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


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings. It numbers those that repeat."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
    return {f"{slug}-{seen}" if (seen := slugs[:at].count(slug)) else slug for at, slug in enumerate(slugs)}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def missing_paths(page):
    for word in " ".join(re.findall(r"`([^`]+)`", prose(page))).split():
        folder, slash, _ = word.partition("/")
        pattern = re.sub(r"<\w+>", "*", word).rstrip("/")
        if slash and folder in FOLDERS.split() and not any(ROOT.glob(pattern)):
            yield word


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    assert [*broken_links(page), *missing_paths(page)] == []


def test_a_broken_link_anchor_or_path_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# What `--replace` doesn't do\n## Twice\n## Twice\n```sh\n# comment\n```\n"
        "[a](#what---replace-doesnt-do) [b](page.md#twice-1) [c](https://example.com#x)\n"
        "[d](#comment) [e](page.md#twice-2) [f](gone.md)\n"
        "`docs/` `stacks/Pulumi.<stack>.yaml` `/etc/hosts` `slipway/gone.py` `python tools/gone.py 1`\n"
    )
    assert list(broken_links(page)) == ["#comment", "page.md#twice-2", "gone.md"]
    assert list(missing_paths(page)) == ["slipway/gone.py", "tools/gone.py"]


def test_the_pages_and_sections_that_messages_name_exist():
    said = "\n".join(everything_said())
    named = re.findall(r'(?:"([^"\n]+)" in )?(docs/[\w-]+\.md)', said)
    assert any(heading for heading, _ in named)
    for heading, page in named:
        assert f"# {heading}".lower() in (ROOT / page).read_text().lower(), page


def test_the_readme_lists_every_page():
    index = (ROOT / "README.md").read_text().partition("## Documentation")[2]
    assert [page.name for page in PAGES if f"]({page.relative_to(ROOT)})" not in index] == ["README.md"]


def test_the_readmes_stack_file_is_complete(tmp_path):
    (stack_file,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    report = check_file(tmp_path, stack_file.encode())
    assert report["ok"]
    # The warning that a version is out of support depends on the date.
    assert [it for it in report["problems"] if it["check"] != "support"] == []
