"""Finds the `spwin` command, which is a C program."""

import os
import shutil
import sysconfig
from pathlib import Path

_IN_BUILD_FOLDER = Path(__file__).parent.parent.parent


def find_command() -> Path:
    """The command that started this process, or else the one that came with this package."""
    name = os.environ.get("SPWIN_COMMAND") or "spwin"
    folders = [str(_IN_BUILD_FOLDER), sysconfig.get_path("scripts"), *os.get_exec_path()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise FileNotFoundError(f"cannot find the program {name}; set SPWIN_COMMAND to its path")
    return Path(found)
