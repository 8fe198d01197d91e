library_sources += files(
  'arrays.c',
  'compress.c',
  'dense.c',
  'engine.c',
  'fold.c',
  'join.c',
  'marks.c',
  'ops.c',
  'permute.c',
  'reduce.c',
  'runs.c',
  'scan.c',
  'source.c',
  'splice.c',
  'symmetric.c',
  'reorient.c',
)
library_sources += embed_text.process(
  'compress.cl',
  'dense.cl',
  'dense_reduce.cl',
  'join.cl',
  'permute.cl',
  'runs.cl',
  'scan.cl',
  'splice.cl',
  'symmetric.cl',
  'reorient.cl',
  'subnormals.cl',
)
library_sources += custom_target(
  input: 'ops.cl',
  output: 'op_definitions.c',
  depfile: 'op_definitions.d',
  command: [
    find_program('split_ops.py'),
    meson.project_source_root(),
    '@INPUT@',
    '@OUTPUT@',
    '@DEPFILE@',
    cc.cmd_array(),
  ],
)

subdir('borrow')
subdir('merge')
