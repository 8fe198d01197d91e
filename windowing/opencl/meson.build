library_sources += files('arrays.c', 'scan.c', 'source.c')
library_sources += embed_opencl.process('ops.cl', 'scan.cl')
