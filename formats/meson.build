library_sources += files(
  'canonical.c',
  'convert.c',
  'device.c',
  'matrix.c',
  'mirror.c',
  'tensor.c',
  'transpose.c',
  'types.c',
  'validate.c',
)

subdir('files')
