#include "formats/mirror.h"

#include "formats/canonical.h"
#include "formats/types.h"
#include "src/memory.h"
#include "src/specialise.h"

#include <pthread.h>
#include <string.h>

struct spw_mirror {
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
  pthread_mutex_init(&created->lock, NULL);
  created->borrowed = *checked;
  *mirror = created;
  return SPW_OK;
}

SPW_INLINE bool refresh_line(size_t size, const spw_mirror *mirror, spw_arrays *copy,
                             int64_t line) {
  const spw_arrays *borrowed = &mirror->borrowed;
  const char *values = borrowed->values;
  const int64_t *order = mirror->order;
  const int64_t end = spw_offset_at(borrowed, line + 1);
  int64_t next = spw_offset_at(borrowed, line);
  for (int64_t k = spw_offset_at(copy, line); k < spw_offset_at(copy, line + 1); k++) {
    const int64_t index = spw_index_at(copy, k);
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

bool spw_mirror_refresh(spw_mirror *mirror, spw_matrix *copy, int64_t first, int64_t end) {
  const spw_arrays *borrowed = &mirror->borrowed;
  const size_t size = spw_type_size(borrowed->type);
  bool fits = spw_offset_at(borrowed, spw_outer_size(borrowed)) == borrowed->entries;
  pthread_mutex_lock(&mirror->lock);
  for (int64_t line = first; fits && line < end; line++) {
    fits = SPW_WITH_SIZE(size, refresh_line, mirror, &copy->arrays, line);
  }
  pthread_mutex_unlock(&mirror->lock);
  return fits;
}

void spw_mirror_destroy(spw_mirror *mirror) {
  if (mirror != NULL) {
    pthread_mutex_destroy(&mirror->lock);
    spw_release(mirror);
  }
}
