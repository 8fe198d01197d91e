if get_option('tests').disabled()
  subdir_done()
endif

# Every test has these. It neither reads nor changes the user's own tuning and caches, and its idle
# threads sleep, since other tests want the cores.
shared_environment = {
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  'XDG_CONFIG_HOME': meson.current_build_dir() / 'config',
  'OMP_WAIT_POLICY': 'passive',
  'OPENBLAS_THREAD_TIMEOUT': '4',
}

# The tests build hundreds of OpenCL programs for tiny inputs. PoCL takes under half the time for
# each if it does not optimise. A test that needs the optimiser removes this variable.
unoptimised_kernels = {'POCL_EXTRA_BUILD_FLAGS': '-cl-opt-disable'}

subdir('python')

criterion = dependency('criterion', required: get_option('tests'))
if not criterion.found()
  subdir_done()
endif

# Criterion passes a test whose process merely exits with a sanitizer's status, so they must abort.
test_environment = shared_environment + unoptimised_kernels + {
  'ASAN_OPTIONS': 'abort_on_error=1:allocator_may_return_null=1:malloc_context_size=8:quarantine_size_mb=32',
  'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:print_stacktrace=1',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'support/leaks.supp',
  # OpenMP's runtime is not instrumented. Archer, its tool, reports its synchronisation instead.
  'TSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:allocator_may_return_null=1:ignore_noninstrumented_modules=1',
  'SPWIN_SOURCE_DIR': meson.project_source_root(),
}

subdir('support')

# A folder adds a Criterion program, tests/test-NAME, with one line:
#
#   suites += {'NAME': {'sources': files('a.c', 'b.c')}}
#
# It may also give 'dependencies', 'depends' and 'env'. With 'oclgrind', a pattern such as
# 'kernels/*', the tests that match it run a second time on the Oclgrind simulator.
suites = {}

foreach folder : ['formats', 'windowing', 'opencl', 'cuda', 'tuning', 'dense', 'bench', 'fuzz']
  subdir(folder)
endforeach

oclgrind = find_program('oclgrind', required: false)

foreach name, suite : suites
  program = executable(
    'test-' + name,
    suite['sources'],
    dependencies: [test_support_dep, suite.get('dependencies', [])],
    override_options: sanitized ? [] : ['optimization=1'],
    build_by_default: false,
  )
  settings = {
    'env': test_environment + suite.get('env', {}),
    'depends': suite.get('depends', []),
    'timeout': 900,
  }
  test(name, program, suite: 'criterion', kwargs: settings)
  if 'oclgrind' in suite and oclgrind.found() and not sanitized
    test(
      name + '-oclgrind',
      find_program('support/oclgrind.sh'),
      args: [program, '--filter', suite['oclgrind']],
      suite: 'oclgrind',
      kwargs: settings,
    )
  endif
endforeach

planted_faults = {'address,undefined': ['leak', 'overflow'], 'thread': ['race']}
if get_option('b_sanitize') in planted_faults
  planted = executable('planted', 'support/planted.c', dependencies: test_support_dep)
  foreach fault : ['nothing'] + planted_faults[get_option('b_sanitize')]
    test(
      'planted-' + fault,
      planted,
      args: ['--quiet', '--filter', 'planted/' + fault],
      env: test_environment,
      should_fail: fault != 'nothing',
      suite: 'criterion',
    )
  endforeach
endif
