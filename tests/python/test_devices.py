"""`spwin devices`."""

import subprocess


def test_lists_the_cpu_and_marks_one_default(run_spwin, opencl):
    lines = run_spwin("devices").stdout.splitlines()
    assert lines[0].startswith("cpu ")
    assert sum(line.startswith("opencl ") and line.endswith("(default)") for line in lines) == 1
    assert any(line.split()[:2] == ["transpose", "for"] for line in lines)


def test_says_why_there_is_no_device(run_spwin, monkeypatch, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    last = run_spwin("devices").stdout.splitlines()[-1]
    assert last.startswith("opencl    none: ") and "install" in last


def test_says_how_to_register_nvidias_driver(run_spwin, opencl, monkeypatch, tmp_path):
    driver = tmp_path / "libnvidia-opencl.so.1"
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", driver], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    assert "/etc/OpenCL/vendors/nvidia.icd" in run_spwin("devices").stdout
