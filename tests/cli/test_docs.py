"""The manual's commands run, and it misses no command, flag or public name."""

import ast
import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

import logbridge
from logbridge.cli import main
from logbridge.config.recipes import load_recipe

ROOT = Path(__file__).parents[2]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())
COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}
# These pages work on examples/. The commands of the others name the reader's own files, and are only parsed.
RUNNABLE = ["README.md", "docs/commands.md", "docs/recipes.md", "docs/api.md", "docs/compare.md"]


def blocks(text, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands_in(text):
    """Each `logbridge ...` that starts a line or follows `&&` or a pipe, up to a comment or an explanation."""
    return re.findall(
        r"(?:^ *(?:\$ )?|&& |\| )(logbridge [a-z]+\b.*?)(?:  +.*)?$", text.replace("\\\n", ""), re.MULTILINE
    )


@pytest.mark.parametrize("page", RUNNABLE)
def test_documented_commands_run(page, examples, monkeypatch):
    monkeypatch.setattr("logbridge.api.view.Viewer.wait", lambda viewer: None)  # in place of Ctrl-C
    commands, programs = commands_in("\n".join(blocks(PAGES[page], "sh"))), blocks(PAGES[page], "python")
    assert commands or programs
    for command in commands:
        if command.startswith("logbridge view"):
            assert main([*shlex.split(command)[1:], "--no-browser"], standalone_mode=False) is None
        else:
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stderr}"
    for program in programs:
        exec(program, {})


def test_every_other_command_in_the_manual_and_the_help_parses():
    helps = [command.help for command in [main, *COMMANDS.values()]]
    commands = commands_in("\n".join(blocks(MANUAL, "sh|bash|console") + helps))
    assert len(commands) > 20
    for command in commands:
        _, name, *arguments = shlex.split(re.split(r" [|<>&]+ (?=[^']*$)", command)[0], comments=True)
        COMMANDS[name].make_context(name, arguments)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_and_the_help_cover_each_command(name):
    assert f"logbridge {name}" in PAGES["docs/commands.md"]
    assert f"  logbridge {name}" in COMMANDS[name].help, "--help has no example"
    options = [param for param in COMMANDS[name].params if isinstance(param, click.Option)]
    assert [
        flag
        for option in options
        for flag in option.secondary_opts or option.opts
        if not re.search(rf"`{flag}[` ]", MANUAL)
    ] == []
    assert [option.name for option in options if not option.help] == []


def test_public_names_are_documented_typed_and_importable():
    pages = PAGES["docs/api.md"] + PAGES["docs/plugins.md"]
    assert [name for name in logbridge.__all__ if not re.search(rf"`{name}\b", pages)] == []
    imports = [
        node for node in ast.walk(ast.parse(Path(logbridge.__file__).read_text())) if isinstance(node, ast.alias)
    ]
    assert {getattr(logbridge, name).__name__ for name in logbridge.__all__} == {n.asname for n in imports if n.asname}


def test_documented_recipes_load(tmp_path):
    [text] = blocks(PAGES["docs/recipes.md"], "toml")
    (tmp_path / "recipe.toml").write_text(text)
    assert len(load_recipe(tmp_path / "recipe.toml").sections) == 2


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
    assert [(page, link) for page, link in links if not ((ROOT / page).parent / link).exists()] == []
    assert [page for page in PAGES if page != "README.md" and ("README.md", page) not in links] == []
