library_sources += files('reference.c')
