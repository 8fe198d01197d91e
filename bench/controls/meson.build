bench_sources += [files('controls.c', 'copy.c'), embed_opencl.process('controls.cl')]
