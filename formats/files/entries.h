/* The body of a Matrix Market or .tns file: one entry a line, parsed in parallel. */
#ifndef SPW_ENTRIES_H
#define SPW_ENTRIES_H

#include "formats/files/source.h"
#include "formats/triplets.h"

enum { SPW_UNDECLARED = -1 };

typedef struct spw_entry_syntax {
  bool has_indices;       /* a row and a column, from 1, lead the line */
  bool has_value;         /* without one, the value is 1 */
  bool has_zero_diagonal; /* anything else there is an error */
  spw_type type;          /* int64, float64 or complex128 */
  int64_t rows, columns;  /* as declared, or else SPW_MAX_SIDE */
  int64_t entries;        /* as declared, or else SPW_UNDECLARED */
  int64_t header_lines;   /* that came before the body; the last of them declares the sizes */
} spw_entry_syntax;

typedef struct spw_entries {
  spw_triplets triplets; /* without indices, only its values are used */
  int64_t rows, columns; /* the smallest shape that holds them */
} spw_entries;

/* Reads to the end of the source. If the entries are declared, the triplets must have room for
 * them; otherwise they grow. The caller releases them, after a failure too. */
spw_status spw_entries_read(const spw_context *context, spw_source *source,
                            const spw_entry_syntax *syntax, spw_entries *entries);

#endif
