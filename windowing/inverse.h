/* An index list turned round: where in the window does a stored index show? Its size follows the
 * list, however wide the matrix. */
#ifndef SPW_INVERSE_H
#define SPW_INVERSE_H

#include "windowing/axis.h"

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

spw_status spw_inverse_create(const spw_axis *listed, spw_inverse *inverse);

/* Accepts one that is all zeros. */
void spw_inverse_destroy(spw_inverse *inverse);

#endif
