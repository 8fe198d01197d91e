"""distinct_commands.py BUILD FOLDER: writes the compile commands that clang-tidy should check.

meson lists a template once for each instruction set. Most templates are the same code each time,
and the analyzer would spend up to half a minute on each to find the same again.
"""

import json
import re
import sys
from pathlib import Path

SIMD_FOLDER = "windowing/cpu/simd"
GCC_ONLY_FLAG = "-mstringop-strategy=libcall"


def flags_that_matter(source: Path, command: str) -> frozenset[str]:
    """The SIMD kernels depend on the instruction set through their headers, and any other file by
    its own conditions: one that mentions __AVX2__ depends on -mavx2."""
    flags = frozenset(flag for flag in command.split() if flag.startswith("-m"))
    if source.match(f"{SIMD_FOLDER}/*"):
        return flags
    return flags & {f"-m{name.lower()}" for name in re.findall(r"\b__(\w+)__", source.read_text())}


def main(build: Path, folder: Path) -> None:
    commands = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        source = (build / command["file"]).resolve()
        if not source.is_relative_to(build):  # that would be generated
            command["command"] = command["command"].replace(GCC_ONLY_FLAG, "")
            commands[source, flags_that_matter(source, command["command"])] = command
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
