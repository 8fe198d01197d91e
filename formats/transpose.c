/* CSR to CSC and back is a counting sort of the entries by index. Each thread counts its own share
 * of the lines, so that it knows where its entries go, and the outcome is sorted for any team. */
#include "formats/transpose.h"

#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/specialise.h"
#include "src/status.h"

#include <string.h>

enum { LOOKAHEAD = 24 };

typedef struct sorting {
  const spw_arrays *from;
  spw_arrays *to;
  int parts;
  int64_t *cursors; /* for each part and each line of the result */
} sorting;

static int64_t *cursors_of(const sorting *job, int part) {
  return job->cursors + part * spw_inner_size(job->from);
}

SPW_INLINE void count_part(int bits, const sorting *job, int part) {
  const spw_arrays *from = job->from;
  const void *indices = from->indices;
  int64_t *counts = cursors_of(job, part);
  memset(counts, 0, (size_t)spw_inner_size(from) * sizeof *counts);
  const int64_t end = spw_offset_at(from, spw_first_line_of_part(from, part + 1, job->parts));
  for (int64_t k = spw_offset_at(from, spw_first_line_of_part(from, part, job->parts)); k < end;
       k++) {
    counts[spw_index_get(indices, bits, k)]++;
  }
}

static void turn_counts_into_cursors(const sorting *job) {
  const int64_t lines = spw_inner_size(job->from);
  int64_t total = 0;
  for (int64_t line = 0; line < lines; line++) {
    spw_index_set(job->to->offsets, job->to->index_bits, line, total);
    for (int part = 0; part < job->parts; part++) {
      int64_t *cursor = &job->cursors[part * lines + line];
      const int64_t count = *cursor;
      *cursor = total;
      total += count;
    }
  }
  spw_index_set(job->to->offsets, job->to->index_bits, lines, total);
}

SPW_INLINE void scatter_part(size_t size, int bits, const sorting *job, int part) {
  const spw_arrays from = *job->from;
  const spw_arrays to = *job->to;
  int64_t *cursors = cursors_of(job, part);
  const int64_t end_line = spw_first_line_of_part(&from, part + 1, job->parts);
  const int64_t last = from.entries - 1;
  for (int64_t line = spw_first_line_of_part(&from, part, job->parts); line < end_line; line++) {
    const int64_t end = spw_index_get(from.offsets, bits, line + 1);
    for (int64_t k = spw_index_get(from.offsets, bits, line); k < end; k++) {
      /* Nearly every store misses the cache, so ask for its place well before it is due. */
      const int64_t soon = cursors[spw_index_get(from.indices, bits, spw_min(k + LOOKAHEAD, last))];
      __builtin_prefetch((char *)to.values + (size_t)soon * size, 1);
      __builtin_prefetch((char *)to.indices + soon * (to.index_bits / 8), 1);

      const int64_t place = cursors[spw_index_get(from.indices, bits, k)]++;
      spw_index_set(to.indices, to.index_bits, place, line);
      memcpy((char *)to.values + (size_t)place * size, (char *)from.values + (size_t)k * size,
             size);
    }
  }
}

SPW_INLINE void scatter_any_size(int bits, const sorting *job, int part) {
  SPW_WITH_SIZE(spw_type_size(job->from->type), scatter_part, bits, job, part);
}

spw_status spw_matrix_reorient(const spw_context *context, const spw_arrays *source,
                               spw_matrix **result) {
  spw_arrays layout = *source;
  layout.format = source->format == SPW_FORMAT_CSR ? SPW_FORMAT_CSC : SPW_FORMAT_CSR;
  layout.index_bits = 0;
  spw_matrix *created = NULL;
  SPW_TRY(spw_matrix_create(context, &layout, &created));

  /* Each part costs a cursor for every line of the result, so it must bring as many entries. */
  const int64_t lines = spw_inner_size(source);
  sorting job = {source, &created->arrays, spw_context_team(context, source->entries), NULL};
  job.parts = (int)spw_min(job.parts, 2 + source->entries / spw_max(lines, 1));
  job.cursors = spw_allocate(lines, (size_t)job.parts * sizeof *job.cursors);
  if (job.cursors == NULL) {
    spw_matrix_release(created);
    return SPW_ERROR_MEMORY;
  }
#pragma omp parallel num_threads(job.parts)
  {
#pragma omp for schedule(static)
    for (int part = 0; part < job.parts; part++) {
      SPW_WITH_BITS(source->index_bits, count_part, &job, part);
    }
#pragma omp single
    turn_counts_into_cursors(&job);
#pragma omp for schedule(static) nowait
    for (int part = 0; part < job.parts; part++) {
      SPW_WITH_BITS(source->index_bits, scatter_any_size, &job, part);
    }
  }
  spw_release(job.cursors);
  *result = created;
  return SPW_OK;
}
