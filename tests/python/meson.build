have_pytest = have_python and run_command(python, '-c', 'import pytest', check: false).returncode() == 0
if not have_pytest
  assert(
    not (get_option('tests').enabled() and get_option('python').enabled()),
    'the Python tests need pytest',
  )
  subdir_done()
endif

python_test_environment = environment({'PYTHONDONTWRITEBYTECODE': '1'})
python_test_environment.prepend('PYTHONPATH', python_path)
pytest = ['-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir()]

test(
  'python',
  python,
  args: pytest,
  env: python_test_environment,
  depends: python_package,
  suite: 'python',
  timeout: 900,
)
