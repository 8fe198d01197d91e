bench_sources += files('compare.c', 'expected.c', 'operands.c', 'views.c', 'window.c')
