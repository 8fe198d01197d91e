library_sources += files(
  'axis.c',
  'builder.c',
  'equality.c',
  'expr.c',
  'fields.c',
  'functions.c',
  'gather.c',
  'hoisting.c',
  'indexing.c',
  'inverse.c',
  'item_list.c',
  'join.c',
  'linear.c',
  'norms.c',
  'reductions.c',
  'reorder.c',
  'window.c',
)

subdir('parser')
