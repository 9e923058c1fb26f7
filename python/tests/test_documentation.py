"""The examples in docstrings, in the manual and in examples/ run, and show what they claim."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import image, pyplot

import truefit as tf

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(?:python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = [name for name in tf.__all__ if not name.startswith("_")]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def run_session(text, name, variables):
    session = doctest.DocTestParser().get_doctest(text, variables, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(session, clear_globs=False).failed == 0
    variables.update(session.globs)


def test_docstrings():
    run_session(tf.__doc__, "truefit", {})
    for name in PUBLIC:
        public = getattr(tf, name)
        assert public.__doc__, name
        members = vars(public).values() if isinstance(public, type) else []
        for each in (public, *members):
            if ">>>" in (each.__doc__ or ""):
                run_session(each.__doc__, name, {})


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_the_python_blocks_of_a_page_run_in_order(page):
    variables = {"__name__": "__main__"}
    for block in BLOCK.findall(page.read_text("utf-8")):
        if block.startswith(">>>"):
            run_session(block, page.name, variables)
        else:
            exec(compile(block, page.name, "exec"), variables)


def run_example(name, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert image.imread(f"{name}.png").std() > 0
    return pyplot.gca().get_legend_handles_labels()[1]


def test_the_saturation_example(monkeypatch, capsys):
    assert run_example("saturation", monkeypatch) == ["data", "degree 2", "degree 3", "degree 4"]
    assert "0.0062449" in capsys.readouterr().out


def test_the_overfitting_example(monkeypatch, capsys):
    assert run_example("overfitting", monkeypatch) == ["true curve", "data", "degree 3", "degree 9"]
    cubic, wild = re.findall(r"RSS (\S+), .* (\S+)\n", capsys.readouterr().out)
    assert float(wild[0]) == 0 < float(cubic[0])
    assert float(wild[1]) > 5 * float(cubic[1])
