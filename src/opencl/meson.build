# Only the headers are needed to build: the loader is opened at run time.
cc.has_header('CL/cl.h', required: true)
library_dependencies += cc.find_library('dl', required: false)

# embed_opencl.process('name.cl') gives a source that defines `const char spw_name_cl[]`.
embed_opencl = generator(
  find_program('embed.py'),
  arguments: [meson.project_source_root(), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
  output: '@PLAINNAME@.c',
  depfile: '@PLAINNAME@.d',
)

library_sources += files(
  'api.c',
  'build.c',
  'cache.c',
  'device.c',
  'discover.c',
  'kernel.c',
  'mailbox.c',
  'pool.c',
  'queue.c',
  'staging.c',
  'text.c',
  'transfer.c',
)
