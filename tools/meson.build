subdir('python')
subdir('cli')

# It stands beside the `python` folder of the build, where `spwin report` and the like look first.
spwin_command = executable(
  'spwin',
  command_sources,
  c_args: '-DSPW_BUILD_PYTHON="@0@"'.format(have_python ? python.full_path() : ''),
  dependencies: [spwin_internal_dep, spwin_bench_dep],
  install: true,
  install_tag: 'bin',
)

run_target('parity', command: [spwin_command, 'parity'], depends: python_package)
