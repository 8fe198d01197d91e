command_sources = files(
  'bench.c',
  'bench_options.c',
  'context.c',
  'deliver.c',
  'devices.c',
  'errors.c',
  'eval.c',
  'generate.c',
  'main.c',
  'options.c',
  'python.c',
  'tune.c',
)
