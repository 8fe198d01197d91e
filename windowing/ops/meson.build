library_sources += files('ops.c')
library_templates += files('loops_tmpl.c')

# Nothing reads the floating-point flags, so a loop may compute both sides of a choice and vectorise.
library_dependencies += declare_dependency(compile_args: '-fno-trapping-math')

# What an OpenCL program starts with, in this order. complex_math.h is read once for each precision.
op_headers = files('table.h', 'value_types.h', 'complex_math.h', 'complex_math.h', 'scalar.h')

# glibc 2.35 was the first with vector forms of all four functions that loops_tmpl.c asks for.
libmvec = cc.find_library('mvec', required: false)
if libmvec.found() and cc.has_function('_ZGVeN8v_log1p', dependencies: libmvec)
  library_dependencies += declare_dependency(compile_args: '-DSPW_HAS_LIBMVEC', dependencies: libmvec)
endif
