suites += {
  'tuning': {
    'sources': files('lookup.c', 'search.c', 'store.c'),
    'dependencies': spwin_bench_dep,
  },
}
