suites += {'opencl': {'sources': files('faults.c', 'kernels.c', 'runtime.c'), 'oclgrind': 'kernels/*'}}
