/* One lane. This file also says what each operation means. Include lanes.h, not this. */
enum { LANES = 1 };
typedef lane lanes;

SPW_INLINE unsigned lanes_less(lanes a, lanes b) { return (signed_lane)a < (signed_lane)b; }

SPW_INLINE unsigned lanes_equal(lanes a, lanes b) { return a == b; }

SPW_INLINE unsigned lanes_odd(lanes a) { return a & 1; }

/* Adds 1 to the lanes of `counts` in which `a` is less than `b`. */
SPW_INLINE lanes lanes_count_less(lanes counts, lanes a, lanes b) {
  return counts + lanes_less(a, b);
}

SPW_INLINE lanes lanes_min(lanes a, lanes b) { return lanes_less(a, b) ? a : b; }

SPW_INLINE lanes lanes_max(lanes a, lanes b) { return lanes_less(a, b) ? b : a; }

/* Each lane takes the lane of `a` that `order` names. */
SPW_INLINE lanes lanes_permute(lanes a, lanes order) {
  (void)order;
  return a;
}

/* Each lane's maximum with the lanes before it. None may be negative. */
SPW_INLINE lanes lanes_prefix_max(lanes a) { return a; }

/* A vector from memory, with its last lane first. */
SPW_INLINE lanes lanes_load_reversed(const lane *from) { return *from; }

/* Sorts two vectors that are each bitonic: their lanes first rise and then fall, or a rotation of
 * them does. Two at once need fewer shuffles than one after the other. */
SPW_INLINE void lanes_sort_bitonic(lanes pair[2]) { (void)pair; }

/* The lanes in the mask, moved to the front. What follows them is unspecified. */
SPW_INLINE lanes lanes_compress(unsigned mask, lanes a) {
  (void)mask;
  return a;
}

/* Spreads the items at `*next` over the lanes whose bit is set in `word`, from bit `first` on, with
 * `fill` in the others. Moves `*next` past those. It may read a little before them, and after. */
SPW_INLINE lanes lanes_expand(uint64_t word, int first, const char **next, lanes fill) {
  const lane is_set = word >> first & 1;
  lanes a;
  memcpy(&a, *next, sizeof a);
  *next += is_set * sizeof a;
  return fill ^ ((a ^ fill) & -is_set);
}

/* `table[positions]` in the lanes of the mask, and -1 in the others. */
SPW_INLINE lanes lanes_gather(unsigned mask, const int32_t *table, lanes positions) {
  return mask != 0 ? (lane)table[positions] : (lane)-1;
}

/* Stores past the caches, at a multiple of the vector's size. */
SPW_INLINE void lanes_stream(void *to, lanes a) { memcpy(to, &a, sizeof a); }
