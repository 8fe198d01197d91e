have_pytest = have_python and run_command(python, '-c', 'import pytest', check: false).returncode() == 0
if not have_pytest
  assert(
    not (get_option('tests').enabled() and get_option('python').enabled()),
    'the Python tests need pytest',
  )
  subdir_done()
endif

# The tests neither read nor change the user's own tuning and caches.
python_test_environment = environment({
  'PYTHONDONTWRITEBYTECODE': '1',
  'OMP_WAIT_POLICY': 'passive',
  'XDG_CACHE_HOME': meson.project_build_root() / 'tests/cache',
  'XDG_CONFIG_HOME': meson.project_build_root() / 'tests/config',
})
python_test_environment.prepend('PYTHONPATH', python_path)

planted_command = executable(
  'spwin-planted',
  '../bench/planted.c',
  objects: spwin_command.extract_all_objects(recursive: false),
  link_args: '-Wl,--wrap=spw_compute,--wrap=spw_plan_compute',
  dependencies: spwin_bench_dep,
  build_by_default: false,
)

pytest = ['-m', 'pytest', '-q', '-p', 'no:cacheprovider']
install_tests = meson.current_source_dir() / 'test_install.py'
python_suites = {
  'python': [meson.current_source_dir(), '--ignore', install_tests],
  'install': [install_tests],
}
foreach name, selection : python_suites
  test(
    name,
    python,
    args: pytest + selection,
    env: python_test_environment,
    depends: [python_package, spwin_command, planted_command, libspwin],
    suite: name,
    timeout: 900,
  )
endforeach
