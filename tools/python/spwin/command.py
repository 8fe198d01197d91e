"""Finds the `spwin` command, which is a C program."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).parent
_INSTALLED = _PACKAGE / "bin" / "spwin"
_IN_BUILD_FOLDER = _PACKAGE.parent.parent / "spwin"


def find_command() -> Path:
    """The command that started this process, or else the one that came with this package."""
    named = os.environ.get("SPWIN_COMMAND")
    candidates = [Path(named)] if named else [_INSTALLED, _IN_BUILD_FOLDER]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise FileNotFoundError(f"spwin is not at {candidates[0]}; set SPWIN_COMMAND to its path")
