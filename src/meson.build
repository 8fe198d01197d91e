library_sources += files('context.c', 'folders.c', 'isa.c', 'memory.c', 'sort.c', 'status.c', 'team.c')

subdir('opencl')
subdir('tuning')
