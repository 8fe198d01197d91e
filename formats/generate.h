/* The structures of random matrices, by name. */
#ifndef SPW_GENERATE_H
#define SPW_GENERATE_H

#include <spwin.h>

enum { SPW_STRUCTURE_COUNT = SPW_STRUCTURE_POWERLAW + 1 };

extern const char *const spw_structure_names[SPW_STRUCTURE_COUNT];

#endif
