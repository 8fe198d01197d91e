#include "formats/mirror.h"

#include "formats/canonical.h"
#include "formats/types.h"
#include "src/memory.h"
#include "src/specialise.h"

#include <pthread.h>
#include <string.h>

struct spw_mirror {
  atomic_int references;
  pthread_mutex_t lock;
  spw_arrays borrowed;
  int64_t order[]; /* the borrowed entries' positions, line by line in sorted order */
};

spw_status spw_mirror_create(const spw_context *context, const spw_arrays *checked,
                             spw_mirror **mirror, spw_matrix **copy) {
  const int64_t header_words = sizeof(spw_mirror) / sizeof(int64_t);
  spw_mirror *created = spw_allocate(header_words + checked->entries, sizeof(int64_t));
  if (created == NULL) {
    return SPW_ERROR_MEMORY;
  }
  const spw_status status = spw_matrix_copy_ordered(context, checked, created->order, copy);
  if (status != SPW_OK) {
    spw_release(created);
    return status;
  }
  atomic_init(&created->references, 1);
  pthread_mutex_init(&created->lock, NULL);
  created->borrowed = *checked;
  *mirror = created;
  return SPW_OK;
}

SPW_INLINE bool refresh_line(size_t size, const spw_mirror *mirror, spw_arrays *copy, int64_t line,
                             const spw_region *region) {
  const spw_arrays *borrowed = &mirror->borrowed;
  const char *values = borrowed->values;
  const int64_t *order = mirror->order;
  const int64_t end = spw_offset_at(borrowed, line + 1);
  const int64_t copy_first = spw_offset_at(copy, line);
  const int64_t copy_end = spw_offset_at(copy, line + 1);
  int64_t k =
      spw_lower_bound(copy->indices, copy->index_bits, copy_first, copy_end, region->first_index);
  /* Each entry before the region stands for one borrowed entry, and for its repeats. */
  int64_t next = spw_offset_at(borrowed, line) + (k - copy_first);
  while (next < end && spw_index_at(borrowed, order[next]) < region->first_index) {
    next++;
  }
  for (; k < copy_end; k++) {
    const int64_t index = spw_index_at(copy, k);
    if (index >= region->end_index) {
      return true;
    }
    if (next >= end || spw_index_at(borrowed, order[next]) != index) {
      return false;
    }
    spw_value sum;
    memcpy(&sum, values + (size_t)order[next] * size, size);
    for (next++; next < end && spw_index_at(borrowed, order[next]) == index; next++) {
      spw_value_accumulate(copy->type, &sum, values + (size_t)order[next] * size);
    }
    char *stored = (char *)copy->values + (size_t)k * size;
    if (memcmp(stored, &sum, size) != 0) {
      memcpy(stored, &sum, size);
    }
  }
  return next == end;
}

bool spw_mirror_refresh(spw_mirror *mirror, spw_matrix *copy, const spw_region *region) {
  const spw_arrays *borrowed = &mirror->borrowed;
  const size_t size = spw_type_size(borrowed->type);
  bool fits = spw_offset_at(borrowed, spw_outer_size(borrowed)) == borrowed->entries;
  pthread_mutex_lock(&mirror->lock);
  for (int64_t i = 0; fits && i < region->line_count; i++) {
    const int64_t line = spw_region_line(region, i);
    fits = SPW_WITH_SIZE(size, refresh_line, mirror, &copy->arrays, line, region);
  }
  pthread_mutex_unlock(&mirror->lock);
  return fits;
}

spw_mirror *spw_mirror_retain(spw_mirror *mirror) {
  if (mirror != NULL) {
    atomic_fetch_add_explicit(&mirror->references, 1, memory_order_relaxed);
  }
  return mirror;
}

void spw_mirror_release(spw_mirror *mirror) {
  if (mirror != NULL && atomic_fetch_sub(&mirror->references, 1) == 1) {
    pthread_mutex_destroy(&mirror->lock);
    spw_release(mirror);
  }
}
