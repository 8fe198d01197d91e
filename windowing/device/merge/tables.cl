/* Builds the look-up of an index list, whose `count` items are in the tables already. */
#include "windowing/device/arrays.cl"
#include "windowing/device/merge/shared.h"

#define ITEMS_OF(axis) ((const __global source_index *)(tables + axis.items))

/* For a rising list: how many items lie before each bucket. They are distinct, so that number grows
 * by at most the distance from the work-item's last bucket, which bounds the search. */
KERNEL find_buckets(__global long *tables, const spw_merge_axis axis, long count) {
  __global int *buckets = (__global int *)(tables + axis.buckets);
  long found = 0, passed = 0;
  FOR_SHARE(bucket, axis.bucket_count + 1) {
    const long distance = bucket << axis.shift;
    buckets[bucket] = found = source_search(
        ITEMS_OF(axis), found, min(found + (distance - passed), count), axis.start + distance);
    passed = distance;
  }
}

/* For any other list. The buckets start as 0, which hides an entry. Each place puts its key in its
 * item's bucket, and keeps what was there, so the places of one item form a chain. */
KERNEL scatter_places(__global long *tables, const spw_merge_axis axis, long count,
                      __global long *repeats) {
  __local uint has_repeats;
  volatile __global uint *buckets = (__global uint *)(tables + axis.buckets);
  if (get_local_id(0) == 0) {
    has_repeats = false;
  }
  local_barrier();
  FOR_SHARE(place, count) {
    const uint next =
        atomic_xchg(buckets + (ITEMS_OF(axis)[place] - axis.start), 2 * (uint)place + 1);
    buckets[axis.bucket_count + place] = next;
    if (next != 0) {
      has_repeats = true;
    }
  }
  local_barrier();
  if (get_local_id(0) == 0 && has_repeats) {
    *repeats = 1;
  }
}
