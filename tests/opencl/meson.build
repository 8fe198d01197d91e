suites += {'merge': {'sources': files('merge.c'), 'oclgrind': 'merge_kernels/*'}}
suites += {
  'opencl': {
    'sources': files('arrays.c', 'dense.c', 'faults.c', 'runtime.c', 'twins.c'),
    'oclgrind': 'kernels/*',
  },
}
