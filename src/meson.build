library_sources += files('context.c', 'isa.c', 'memory.c', 'sort.c', 'status.c')

subdir('opencl')
subdir('tuning')
