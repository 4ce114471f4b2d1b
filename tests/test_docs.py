"""The manual against the product."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from edge_cl.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
EXAMPLES = [
    pytest.param(code, id=f"{path.stem}-{index}")
    for path, text in sorted(PAGES.items())
    for index, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    )
]
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.process
@pytest.mark.parametrize("code", EXAMPLES)
def test_a_python_example_runs(code, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr


def test_command_lines_use_commands_and_options_that_exist():
    texts = [
        *(
            re.sub(r"(?ms)(^```.*?^```)|^\S[^\n]*", r"\1", page) for page in PAGES.values()
        ),  # code only
        *(command.help.replace("Example: ", "    ") for command in COMMANDS.values()),
    ]
    lines = [
        line for text in texts for line in re.findall(r"^ *edge-cl ([^|#\n]*)", text, re.MULTILINE)
    ]
    assert len(lines) > 40
    for line in lines:
        name, *words = line.split()
        known = {flag for p in COMMANDS[name].params for flag in (*p.opts, *p.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, line


@pytest.mark.parametrize("name", sorted(COMMANDS))
def test_help_has_an_example(cli, name):
    assert f"edge-cl {name}" in cli(name, "--help").out.partition("Example")[2]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
