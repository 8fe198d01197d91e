/* CSR to CSC and back is a counting sort of the entries by index.
 *
 * Sending each entry straight to its line would miss the cache at every store. So the first pass
 * sends it to a band of lines, of which there are few, and the second sorts each band in the cache.
 * A small matrix has bands of one line, and no second pass. Each thread counts its own share of the
 * source, so that it knows where its entries go, and the outcome is the same for any team. Where
 * the source's lines are long, stripes.c does it in one pass. */
#include "formats/transpose.h"

#include "formats/stripes.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/specialise.h"
#include "src/status.h"
#include "src/team.h"

#include <string.h>

enum {
  CACHE_LINE = 64,
  MOST_LINES_IN_ONE_PASS = 12000,
  MOST_ENTRIES_IN_ONE_PASS = 1 << 16,
  ENTRIES_PER_BAND = 1 << 15,
  MOST_BANDS = 1024,
  WIDEST_BAND_BITS = 16,
};

typedef struct sorting {
  const spw_arrays *from;
  spw_arrays *to;
  int parts;
  int shift; /* a band has 2^shift lines of the result */
  int64_t bands;
  int64_t *cursors; /* for each part and band; in the end, the last part's are the bands' ends */
  uint16_t *line_in_band; /* for each entry, between the passes */
} sorting;

static int band_shift(int64_t lines, int64_t entries) {
  if (lines <= MOST_LINES_IN_ONE_PASS ||
      (entries <= MOST_ENTRIES_IN_ONE_PASS && lines <= 4 * entries)) {
    return 0;
  }
  const int64_t bands = spw_clamp(entries / ENTRIES_PER_BAND, 16, MOST_BANDS);
  return (int)spw_clamp(spw_bits_below(lines / bands), 1, WIDEST_BAND_BITS);
}

SPW_INLINE void count_part(int bits, const sorting *job, int part) {
  const spw_arrays *from = job->from;
  const void *indices = from->indices;
  const int shift = job->shift;
  int64_t *counts = job->cursors + part * job->bands;
  memset(counts, 0, (size_t)job->bands * sizeof *counts);
  const int64_t end = spw_offset_at(from, spw_first_line_of_part(from, part + 1, job->parts));
  for (int64_t k = spw_offset_at(from, spw_first_line_of_part(from, part, job->parts)); k < end;
       k++) {
    counts[spw_index_get(indices, bits, k) >> shift]++;
  }
}

static void turn_counts_into_cursors(const sorting *job) {
  int64_t total = 0;
  spw_index_set(job->to->offsets, job->to->index_bits, 0, 0);
  for (int64_t band = 0; band < job->bands; band++) {
    for (int part = 0; part < job->parts; part++) {
      int64_t *cursor = &job->cursors[part * job->bands + band];
      const int64_t count = *cursor;
      *cursor = total;
      total += count;
    }
    if (job->shift == 0) {
      spw_index_set(job->to->offsets, job->to->index_bits, band + 1, total);
    }
  }
}

SPW_INLINE void scatter_part(size_t size, int bits, const sorting *given, int part) {
  const sorting job = *given;
  const spw_arrays from = *job.from;
  const spw_arrays to = *job.to;
  int64_t *cursors = job.cursors + part * job.bands;
  const int64_t end_line = spw_first_line_of_part(&from, part + 1, job.parts);
  for (int64_t line = spw_first_line_of_part(&from, part, job.parts); line < end_line; line++) {
    const int64_t end = spw_index_get(from.offsets, bits, line + 1);
    for (int64_t k = spw_index_get(from.offsets, bits, line); k < end; k++) {
      const int64_t index = spw_index_get(from.indices, bits, k);
      const int64_t place = cursors[index >> job.shift]++;
      char *value = (char *)to.values + (size_t)place * size;
      memcpy(value, (char *)from.values + (size_t)k * size, size);
      spw_index_set(to.indices, to.index_bits, place, line);
      /* There are too many streams of stores for the hardware to follow. */
      __builtin_prefetch(value + CACHE_LINE, 1);
      __builtin_prefetch((char *)to.indices + place * (to.index_bits / 8) + CACHE_LINE, 1);
      if (job.shift > 0) {
        job.line_in_band[place] = (uint16_t)(index & ((1 << job.shift) - 1));
        __builtin_prefetch((char *)&job.line_in_band[place] + CACHE_LINE, 1);
      }
    }
  }
}

SPW_INLINE void scatter_any_size(int bits, const sorting *job, int part) {
  SPW_WITH_SIZE(spw_type_size(job->from->type), scatter_part, bits, job, part);
}

/* `scratch` has room for a cursor for each line of the band, and for a copy of its entries. */
SPW_INLINE void sort_band(size_t size, int bits, const sorting *job, int64_t band, int64_t first,
                          int64_t count, int64_t *scratch) {
  const spw_arrays to = *job->to;
  const int64_t first_line = band << job->shift;
  const int64_t lines = spw_min(spw_outer_size(&to) - first_line, INT64_C(1) << job->shift);
  const uint16_t *line_of = job->line_in_band + first;
  const size_t index_size = (size_t)bits / 8;
  int64_t *cursors = memset(scratch, 0, (size_t)lines * sizeof *scratch);
  char *indices = memcpy(cursors + lines, (char *)to.indices + (size_t)first * index_size,
                         (size_t)count * index_size);
  char *values = memcpy(indices + (size_t)count * index_size,
                        (char *)to.values + (size_t)first * size, (size_t)count * size);
  for (int64_t k = 0; k < count; k++) {
    cursors[line_of[k]]++;
  }
  for (int64_t line = 0, total = first; line < lines; line++) {
    total += cursors[line];
    cursors[line] = total - cursors[line];
    spw_index_set(to.offsets, bits, first_line + line + 1, total);
  }
  for (int64_t k = 0; k < count; k++) {
    const size_t place = (size_t)cursors[line_of[k]]++;
    memcpy((char *)to.indices + place * index_size, indices + (size_t)k * index_size, index_size);
    memcpy((char *)to.values + place * size, values + (size_t)k * size, size);
  }
}

/* False if memory ran out. */
SPW_INLINE bool sort_any_band(int bits, const sorting *job, int64_t band) {
  const int64_t *ends = job->cursors + (job->parts - 1) * job->bands;
  const int64_t first = band > 0 ? ends[band - 1] : 0;
  const int64_t count = ends[band] - first;
  const size_t size = spw_type_size(job->to->type);
  int64_t *scratch =
      spw_allocate((INT64_C(8) << job->shift) + count * (bits / 8 + (int64_t)size), 1);
  if (scratch == NULL) {
    return false;
  }
  SPW_WITH_SIZE(size, sort_band, bits, job, band, first, count, scratch);
  spw_release(scratch);
  return true;
}

static spw_status sort_entries(const sorting *job, bool in_stripes) {
  spw_team members;
  spw_team_prepare(&members);
#pragma omp parallel num_threads(job->parts)
  {
    spw_team_spread(&members);
#pragma omp for nowait
    for (int part = 0; part < job->parts; part++) {
      SPW_WITH_BITS(job->from->index_bits, count_part, job, part);
    }
  }
  turn_counts_into_cursors(job);
  if (in_stripes) {
    return spw_stripes_scatter(job->from, job->to, job->parts);
  }
  int failures = 0;
#pragma omp parallel num_threads(job->parts) reduction(+ : failures)
  {
#pragma omp for schedule(static)
    for (int part = 0; part < job->parts; part++) {
      SPW_WITH_BITS(job->from->index_bits, scatter_any_size, job, part);
    }
#pragma omp for schedule(dynamic) nowait
    for (int64_t band = 0; band < (job->shift > 0 ? job->bands : 0); band++) {
      failures += !SPW_WITH_BITS(job->to->index_bits, sort_any_band, job, band);
    }
  }
  return failures == 0 ? SPW_OK
                       : SPW_FAIL(SPW_ERROR_MEMORY, "out of memory while converting a matrix");
}

spw_status spw_matrix_reorient(const spw_context *context, const spw_arrays *source,
                               spw_matrix **result) {
  spw_arrays layout = *source;
  layout.format = source->format == SPW_FORMAT_CSR ? SPW_FORMAT_CSC : SPW_FORMAT_CSR;
  layout.index_bits = 0;
  spw_matrix *created = NULL;
  SPW_TRY(spw_matrix_create(context, &layout, &created));

  const int64_t lines = spw_inner_size(source);
  sorting job = {.from = source,
                 .to = &created->arrays,
                 .parts = spw_context_team(context, source->entries + lines / 4)};
  const bool in_stripes = spw_stripes_suit(source, job.parts);
  job.shift = in_stripes ? 0 : band_shift(lines, source->entries);
  job.bands = spw_divide_up(lines, INT64_C(1) << job.shift);
  job.cursors = spw_allocate(job.bands, (size_t)job.parts * sizeof *job.cursors);
  job.line_in_band = spw_allocate(job.shift > 0 ? source->entries : 0, sizeof *job.line_in_band);
  const spw_status status = job.cursors != NULL && job.line_in_band != NULL
                                ? sort_entries(&job, in_stripes)
                                : SPW_ERROR_MEMORY;
  spw_release(job.cursors);
  spw_release(job.line_in_band);
  if (status != SPW_OK) {
    spw_matrix_release(created);
    return status;
  }
  *result = created;
  return SPW_OK;
}
