command_sources = files(
  'context.c',
  'deliver.c',
  'errors.c',
  'eval.c',
  'generate.c',
  'main.c',
  'options.c',
  'python.c',
)
