library_sources += files('context.c', 'isa.c', 'memory.c', 'status.c')

subdir('opencl')
subdir('tuning')
