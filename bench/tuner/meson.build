bench_sources += files('search.c', 'store.c', 'workload.c')
