suites += {
  'bench': {
    'sources': files('compare.c', 'figures.c', 'statistics.c'),
    'dependencies': [spwin_bench_dep],
  },
}
