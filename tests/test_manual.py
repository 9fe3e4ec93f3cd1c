"""The manual keeps in step with the code: its links, its Python reference, and the names and flags that it gives."""

import argparse
import importlib
import re
import shlex
from pathlib import Path

import pytest
import yaml

import ffbench
from ffbench import cli
from ffbench.evaluation import record
from ffbench.models import migrations
from ffbench.runner import configs

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]
STATION_PAGES = {"check": "check", "impute": "your-data", "summarise": "summarise", "map": "map", "place": "place"}


def text_of(page):
    return (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")


def without_code(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", without_code(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def command_parsers():
    (commands,) = (each for each in cli._parser()._actions if isinstance(each, argparse._SubParsersAction))
    return commands.choices


@pytest.fixture
def refresh(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    return importlib.import_module("refresh")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_code(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page_and_each_picture_is_shown():
    readme, manual = without_code(ROOT / "README.md"), "".join(map(without_code, PAGES))
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
    assert [each.name for each in ROOT.glob("docs/pictures/*") if f"pictures/{each.name})" not in manual] == []


def test_the_python_reference_is_that_of_the_code(refresh):
    page = text_of("api")
    assert "### `ffbench.impute`" in page
    assert page == refresh.reference.with_reference(page), "Run `python docs/refresh.py api`."


def test_the_shown_input_is_that_of_the_example_files(refresh):
    Path("examples").symlink_to(ROOT / "examples")
    blocks = [block for page in STATION_PAGES.values() for block in refresh.BLOCK.finditer(text_of(page))]
    shown = [block for block in blocks if (block["holds"] or "").startswith("rows: examples/")]
    assert len(shown) >= len(STATION_PAGES)
    for block in shown:
        assert block["code"] == refresh.rows_of(block["holds"])


def test_the_awkward_export_is_read_as_shown(refresh):
    Path("examples").symlink_to(ROOT / "examples")
    page = text_of("reading")
    assert refresh.with_outputs(page) == page
    assert "Millbrook;PM2.5;2024-05-02 00:00:00;111;ok" in Path("checked.csv").read_text()  # 01.05.2024;24:00;111,0


@pytest.mark.parametrize(("command", "page"), STATION_PAGES.items())
def test_each_flag_is_on_its_commands_page_or_a_shared_one(command, page):
    shared = text_of("reading") + "--help --out --overwrite --quiet"
    named = set(re.findall(r"--[\w-]+", text_of(page) + shared))
    flags = {flag for flag in command_parsers()[command]._option_string_actions if flag.startswith("--")}
    assert flags - named == set()


def test_each_command_is_listed_and_each_example_of_one_parses():
    assert [name for name in command_parsers() if f"`ffbench {name}" not in text_of("commands")] == []
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    shell = "".join(re.findall(r"^```sh\n(.*?)^```", manual, re.M | re.S))
    for command, arguments in re.findall(r"^ffbench (\w+) (.*)", shell, re.M):
        if command not in cli.JOBS:
            cli._parser().parse_args([command, *shlex.split(arguments, comments=True)])


@pytest.mark.parametrize(("folder", "page"), [("models", "models"), ("data", "datasets")])
def test_each_shipped_name_is_described(folder, page):
    names = [path.stem for path in (ROOT / "experiments" / folder).glob("*.yaml")]
    names += configs.shipped_regimes() if folder == "data" else []
    assert [name for name in names if f"`{name}`" not in text_of(page)] == []


def test_the_stated_formats_are_those_written():
    assert re.findall(r"have format (\d+)", text_of("commands")) == [str(record.FORMAT), str(migrations.FORMAT)]


def test_the_citation_file_has_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["version"] == ffbench.__version__
