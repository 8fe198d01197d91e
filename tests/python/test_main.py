import os
import subprocess
import sys


def run_module(command, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "spwin", *arguments],
        env=os.environ | {"SPWIN_COMMAND": command},
        capture_output=True,
        text=True,
        check=False,
    )


def test_other_subcommands_reach_the_c_program_unchanged():
    done = run_module("/bin/echo", "eval", "A[::2] * B", "$HOME")
    assert (done.returncode, done.stdout) == (0, "eval A[::2] * B $HOME\n")


def test_a_missing_c_program_is_named(tmp_path):
    done = run_module(str(tmp_path / "absent"), "devices")
    assert done.returncode == 2
    assert "absent" in done.stderr
