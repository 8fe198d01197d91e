/* The inverse of an index list: at which places of the window does a stored index show? Its size
 * follows the list, however wide the matrix. */
#ifndef SPW_INVERSE_H
#define SPW_INVERSE_H

#include "formats/layout.h"
#include "src/specialise.h"
#include "windowing/expr/axis.h"

/* The list's items are sorted, equal ones by place. Index j, between the list's lowest and highest,
 * falls in bucket b = (j - lowest) >> shift, and shows at places[k] for each k from buckets[b] up
 * to buckets[b + 1] with items[k] == j. With a shift of 0, that is every k of the bucket. */
typedef struct spw_inverse {
  int64_t lowest, bucket_count;
  int shift;
  int32_t most_repeats; /* of any one item */
  int32_t *buckets;     /* bucket_count + 1 */
  int64_t *items;
  int32_t *places;
} spw_inverse;

/* The shift that its inverse has. */
int spw_inverse_shift(const spw_axis *listed);

spw_status spw_inverse_create(const spw_axis *listed, spw_inverse *inverse);

/* Accepts one that is all zeros. */
void spw_inverse_destroy(spw_inverse *inverse);

/* Which of the sorted items equal `index`, which must fall in a bucket. */
SPW_INLINE spw_span spw_inverse_find(const spw_inverse *inverse, int64_t index) {
  const int32_t *bucket = &inverse->buckets[(index - inverse->lowest) >> inverse->shift];
  if (inverse->shift == 0) {
    return (spw_span){bucket[0], bucket[1]};
  }
  const int64_t first = spw_lower_bound(inverse->items, 64, bucket[0], bucket[1], index);
  return (spw_span){first, spw_lower_bound(inverse->items, 64, first, bucket[1], index + 1)};
}

/* The rising axis that shows the same places of the source, each once. `ranks` may be NULL; else it
 * receives, for each place of `axis`, the place of `distinct` that shows the same. */
spw_status spw_axis_distinct(const spw_axis *axis, spw_axis *distinct, int64_t *ranks);

#endif
