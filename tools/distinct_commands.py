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


def differs_by_instruction_set(source: Path) -> bool:
    """The SIMD kernels do through their headers, and any other template by its own conditions."""
    has_condition = re.search(r"\b__(AVX|BMI|F16C|FMA)", source.read_text()) is not None
    return has_condition or source.match(f"{SIMD_FOLDER}/*")


def main(build: Path, folder: Path) -> None:
    commands = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        source = (build / command["file"]).resolve()
        if not source.is_relative_to(build):  # that would be generated
            variant = command["output"] if differs_by_instruction_set(source) else ""
            command["command"] = command["command"].replace(GCC_ONLY_FLAG, "")
            commands[source, variant] = command
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
