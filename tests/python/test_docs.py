"""Runs the `sh`, `python` and `c` blocks of each page, in order, in an empty folder.

A `text output` block holds what the block before it prints. test_install.py runs the blocks that
need a build of their own.
"""

import contextlib
import io
import os
import re
import sys
from pathlib import Path

import pytest
from conftest import CHECKOUT
from examples import blocks, shell

from spwin.command import find_command

PAGES = [*CHECKOUT.glob("README.md"), *sorted(CHECKOUT.glob("docs/*.md"))]


def run_c(code, _namespace):
    Path("example.c").write_text(code)
    flags = "-std=c11 -Wall -Werror $(pkg-config --cflags --libs spwin)"
    return shell(f"cc example.c {flags} -o example && ./example")


def run_python(code, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return printed.getvalue()


RUNNERS = {"sh": lambda code, _namespace: shell(code), "python": run_python, "c": run_c}


@pytest.fixture
def readers_shell(tmp_path, monkeypatch):
    command_folder = find_command().parent
    build = command_folder.parent
    monkeypatch.chdir(tmp_path)
    for name, first in {
        "PATH": f"{command_folder}{os.pathsep}{Path(sys.executable).parent}",
        "PKG_CONFIG_PATH": build / "meson-uninstalled",
        "LD_LIBRARY_PATH": build,
    }.items():
        monkeypatch.setenv(name, str(first), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))


@pytest.mark.usefixtures("readers_shell")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page):
    namespace, printed = {"__name__": "__main__"}, None
    for block in blocks(page):
        try:
            if block.label in RUNNERS:
                printed = RUNNERS[block.label](block.code, namespace)
            elif block.label == "text output":
                assert printed == block.code
        except Exception as error:
            error.add_note(f"in the example at {page.name}:{block.line}")
            raise


def test_the_man_page_has_every_subcommand_and_no_stale_option(run_spwin):
    manual = (CHECKOUT / "src/install/spwin.1.in").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.SS spwin (\w+)(.*?)(?=^\.S[SH] )", manual, re.M | re.S))
    assert set(sections) == set(re.findall(r"^  (\w+)  ", run_spwin("--help").stdout, re.M))
    for command, section in sections.items():
        usage = run_spwin(command, "--help").stdout
        assert [name for name in re.findall(r"--[a-z-]+", section) if name not in usage] == []
