library_sources += files(
  'arena.c',
  'assembly.c',
  'dense.c',
  'engine.c',
  'feed.c',
  'listing.c',
  'merge.c',
  'partition.c',
  'recipe.c',
  'run.c',
  'survey.c',
  'tiles.c',
  'values.c',
)
library_templates += files('bytes_tmpl.c', 'kernels32_tmpl.c', 'kernels64_tmpl.c')
