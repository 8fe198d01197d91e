library_sources += files('configs.c')

subdir('ops')
subdir('parser')
subdir('reference')
subdir('cpu')
subdir('opencl')
