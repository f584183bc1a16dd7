"""The manual's examples run, page by page, in a folder with a copy of the example files."""

import doctest
import re
import shlex
import shutil

import pytest

from netpoly.cli.main import main
from tests.support import EXAMPLES, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def check_console(block):
    """Each netpoly command succeeds and prints what is shown, unless an error is shown."""
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        line, _, shown = entry.partition("\n")
        program, *arguments = shlex.split(line, comments=True)
        if program.endswith("netpoly") and not {"|", ">"} & set(arguments):
            result = run(*arguments)
            assert result.exit_code == 0 or shown.startswith("netpoly: "), (line, result.output)
            if shown.strip():
                is_right = doctest.OutputChecker().check_output(shown, result.output, FLAGS)
                assert is_right, (line, result.output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_as_shown(page, tmp_path, monkeypatch):
    if ">>> import torch" in page.read_text():
        pytest.importorskip("torch")
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    blocks = re.findall(
        r"^```(console|pycon)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )
    for kind, block in blocks:
        if kind == "console":
            check_console(block)
        else:
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs


def leads_somewhere(page, target, anchor):
    path = page.parent / target if target else page
    if not path.exists() or not anchor:
        return path.exists()
    titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+|(?=#))#?([\w-]*)\)", page.read_text())
    assert [link for link in links if not leads_somewhere(page, *link)] == []


def test_the_example_files_are_copied_to_a_new_folder_only(tmp_path):
    folder = tmp_path / "tour"
    assert run("examples", folder).exit_code == 0
    assert (folder / "garden.bif").read_bytes() == (EXAMPLES / "garden.bif").read_bytes()
    (folder / "garden.bif").write_text("mine")
    assert run("examples", folder).exit_code == 2
    assert run("examples", tmp_path / "no" / "tour").exit_code == 2
    assert (folder / "garden.bif").read_text() == "mine"
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("name", sorted({*main.list_commands(None)} - {"completion", "prepare"}))
def test_a_commands_help_explains_each_option_and_its_examples_run(name, tmp_path, monkeypatch):
    command = main.get_command(None, name)
    options = [each for each in command.params if each.param_type_name == "option"]
    assert [each.name for each in options if not (each.help or "[")[0].isupper()] == []
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"^ +(netpoly .*)", command.help, re.MULTILINE)
    assert lines
    check_console("".join(f"$ {line}\n" for line in lines))
