# The compiled half of `spwin peers`, which opens it with ctypes. It holds a library of its own.
peers_python = import('python').find_installation('python3', required: get_option('peers'), pure: false)
peers_module = []
if get_option('python').disabled() or not peers_python.found()
  subdir_done()
endif

eigen = dependency('eigen3', version: '>= 3.4', required: false, include_type: 'system')
peers_sources = files('graphblas.c', 'harness.c', 'mkl.c', 'spwin.c', 'tables.c')
if eigen.found()
  peers_sources += files('eigen.cpp')
endif

peers_module = shared_module(
  'spwin_peers',
  peers_sources,
  cpp_args: '-DEIGEN_NO_DEBUG',
  link_args: '-Wl,-Bsymbolic',
  dependencies: [spwin_bench_dep, eigen],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: peers_python.get_install_dir(subdir: 'spwin/bin'),
  install_tag: 'python-runtime',
)
