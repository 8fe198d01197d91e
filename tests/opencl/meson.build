
# Oclgrind cannot run what LLVM leaves behind on inlining a function that returns a struct.
suites += {
  'merge': {
    'sources': files('merge.c'),
    'oclgrind': 'merge_kernels/*',
    'env': {'OCLGRIND_BUILD_OPTIONS': '-Dalways_inline=noinline'},
  },
}
suites += {
  'opencl': {
    'sources': files('arrays.c', 'dense.c', 'faults.c', 'runtime.c', 'twins.c'),
    'oclgrind': 'kernels/*',
  },
}
