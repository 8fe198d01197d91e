suites += {'opencl': {'sources': files('faults.c', 'kernels.c', 'runtime.c'), 'oclgrind': 'kernels/*'}}
suites += {'merge': {'sources': files('merge.c'), 'oclgrind': 'merge_kernels/*'}}
