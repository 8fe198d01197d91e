"""What every subcommand of `spwin` shares."""

import os
import re
import subprocess

from spwin.command import find_command


def test_every_command_has_help_and_is_documented(run_spwin, checkout):
    commands = re.findall(r"^  (\w+)  ", run_spwin("--help").stdout, re.MULTILINE)
    assert "bench" in commands
    page = (checkout / "docs/command-line.md").read_text()
    for command in commands:
        assert f"usage: spwin {command}" in run_spwin(command, "--help").stdout
        assert f"## spwin {command}\n" in page


def test_version_and_bad_usage(run_spwin):
    assert re.fullmatch(r"spwin \d+\.\d+\.\d+\n", run_spwin("--version").stdout)
    assert "usage" in run_spwin(status=2).stderr
    assert "no command 'benchmark'" in run_spwin("benchmark", status=2).stderr


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        command = [find_command(), "bench", "--list"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert "cannot write to standard output" in done.stderr


def test_python_gets_the_arguments_and_the_commands_path(run_spwin, tmp_path):
    interpreter = tmp_path / "python"
    environment = {**os.environ, "SPWIN_PYTHON": str(interpreter)}
    assert "SPWIN_PYTHON" in run_spwin("report", status=1, env=environment).stderr
    interpreter.write_text('#!/bin/sh\nprintf "%s\\n" "$SPWIN_COMMAND" "$@"\nexit 7\n')
    interpreter.chmod(0o755)
    path, *arguments = run_spwin("report", "a b", status=7, env=environment).stdout.splitlines()
    assert os.path.samefile(path, find_command())
    assert arguments == ["-P", "-m", "spwin", "report", "a b"]
