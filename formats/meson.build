library_sources += files('types.c')

subdir('files')
