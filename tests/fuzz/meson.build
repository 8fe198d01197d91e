# Any build compiles the targets, so that they keep up. tests/fuzz/run.sh makes one that runs them.
fuzz_targets = static_library(
  'fuzz_targets',
  files('expression.c', 'files.c', 'main.c'),
  dependencies: spwin_internal_dep,
  override_options: ['optimization=1'],
)

if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable(
    'fuzz',
    link_whole: fuzz_targets,
    link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=posix_memalign'],
    dependencies: spwin_internal_dep,
  )
endif
