command_sources = files(
  'errors.c',
  'main.c',
  'options.c',
  'python.c',
)
