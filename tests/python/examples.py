"""The fenced blocks of a Markdown page."""

import re
import subprocess
import textwrap
from typing import NamedTuple

FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    label: str  # what follows the opening fence
    code: str
    line: int


def blocks(page):
    text = page.read_text()
    return [
        Block(found[2].strip(), textwrap.dedent(found[3]), text.count("\n", 0, found.start()) + 1)
        for found in FENCE.finditer(text)
    ]


def shell(script, **options):
    """Runs a script that must succeed, and gives what it printed."""
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout
