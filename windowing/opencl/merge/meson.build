library_sources += files('launch.c', 'merge.c', 'recipe.c', 'reorder.c', 'tiles.c', 'windows.c')
library_sources += embed_opencl.process('merge.cl')
