suites += {
  'dense': {
    'sources': files('kernels.c', 'verification.c'),
    'dependencies': spwin_bench_dep,
    'oclgrind': 'dense_device/*',
  },
}
