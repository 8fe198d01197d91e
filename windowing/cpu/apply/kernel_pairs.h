/* Expanding two operands and applying an op in one loop, for the commonest programs of all. It
 * saves each vector a trip through the tiles, and spreads a streamed result evenly among the reads.
 */
#include "windowing/cpu/apply/kernel_values.h"
#include "windowing/ops/scalar.h"

#if LANE_BITS == 32
#define PAIR_TYPES(Y, op) Y(op, F32, f32) Y(op, I32, i32)
#else
#define PAIR_TYPES(Y, op) Y(op, F64, f64) Y(op, I64, i64)
#endif
#define PAIRS(Y) PAIR_TYPES(Y, add) PAIR_TYPES(Y, subtract) PAIR_TYPES(Y, multiply)

SPW_INLINE lanes take_next(bool expands, uint64_t word, int first, const char **next) {
  if (expands) {
    return lanes_expand(word, first, next, lanes_splat(0));
  }
  *next += sizeof(lanes);
  return lanes_load(*next - sizeof(lanes));
}

typedef lanes lane_op(lanes left, lanes right);

/* Clears the lanes of `unseen` in which `outcome` equals `wanted`. */
typedef lanes lane_watch(lanes unseen, lanes outcome, lanes wanted);

SPW_INLINE bool apply_to_pair(lane_op *apply, lane_watch *watch, bool expands_left,
                              bool expands_right, bool streams, lane *to,
                              const spw_stored_values pair[2], spw_span entries,
                              const void *watched, spw_background *background) {
  const lanes wanted = splat_fill(watched);
  lanes unseen = lanes_splat(1);
  const char *next[] = {pair[0].values, pair[1].values};
  const uint64_t *bits[] = {pair[0].present, pair[1].present};
  for (int64_t first = entries.first; first < entries.end; first += 64, to += 64) {
    if (expands_left || expands_right || streams) { /* else the loop is too short to hide them */
      spw_prefetch_step(background);
      spw_prefetch_step(background);
    }
    const uint64_t words[] = {expands_left ? spw_bits_read(bits[0], first) : 0,
                              expands_right ? spw_bits_read(bits[1], first) : 0};
#pragma GCC unroll 16
    for (int k = 0; k < 64; k += LANES) {
      const lanes outcome = apply(take_next(expands_left, words[0], k, &next[0]),
                                  take_next(expands_right, words[1], k, &next[1]));
      (streams ? lanes_stream : lanes_store)(to + k, outcome);
      unseen = watch(unseen, outcome, wanted);
      LANES_KEEP(unseen);
    }
  }
  return lanes_odd(unseen) != ALL_LANES;
}

/* Compiles the loop for each case. */
SPW_INLINE bool apply_in_any_case(lane_op *apply, lane_watch *watch, void *to, bool streams,
                                  const spw_stored_values pair[2], spw_span entries,
                                  const void *watched, spw_background *background) {
#define APPLY(left, right)                                                                         \
  (streams                                                                                         \
       ? apply_to_pair(apply, watch, left, right, true, to, pair, entries, watched, background)    \
       : apply_to_pair(apply, watch, left, right, false, to, pair, entries, watched, background))
  if (pair[0].present == NULL) {
    return pair[1].present != NULL ? APPLY(false, true) : APPLY(false, false);
  }
  return pair[1].present != NULL ? APPLY(true, true) : APPLY(true, false);
#undef APPLY
}

/* The compiler makes one instruction of the loop over the lanes. */
#define DEFINE_PAIR(op, tag, type)                                                                 \
  SPW_INLINE lanes op##_lanes_##type(lanes left, lanes right) {                                    \
    typedef spw_##type typed __attribute__((vector_size(sizeof(lanes))));                          \
    typed a, b;                                                                                    \
    memcpy(&a, &left, sizeof a);                                                                   \
    memcpy(&b, &right, sizeof b);                                                                  \
    for (int k = 0; k < LANES; k++) {                                                              \
      a[k] = spw_##op##_##type(a[k], b[k]);                                                        \
    }                                                                                              \
    return lanes_load(&a);                                                                         \
  }                                                                                                \
  SPW_INLINE lanes op##_watch_##type(lanes unseen, lanes outcome, lanes wanted) {                  \
    typedef spw_##type typed __attribute__((vector_size(sizeof(lanes))));                          \
    typed a, b;                                                                                    \
    memcpy(&a, &outcome, sizeof a);                                                                \
    memcpy(&b, &wanted, sizeof b);                                                                 \
    const __typeof__(a != b) differs = a != b;                                                     \
    return unseen & lanes_load(&differs);                                                          \
  }                                                                                                \
  static bool op##_pair_##type(void *to, bool streams, const spw_stored_values pair[2],            \
                               spw_span entries, const void *watched,                              \
                               spw_background *background) {                                       \
    return apply_in_any_case(op##_lanes_##type, op##_watch_##type, to, streams, pair, entries,     \
                             watched, background);                                                 \
  }
PAIRS(DEFINE_PAIR)

static spw_pair_loop pair_loop(spw_op op, spw_type type) {
#define PAIR_ENTRY(op, tag, type) [SPW_OP_##op][SPW_TYPE_##tag] = op##_pair_##type,
  static const spw_pair_loop loops[SPW_OP_COUNT][SPW_TYPE_COUNT] = {PAIRS(PAIR_ENTRY)};
  /* These ops give the same bits for unsigned integers. */
  return LANES == 1             ? NULL
         : type == SPW_TYPE_U32 ? loops[op][SPW_TYPE_I32]
         : type == SPW_TYPE_U64 ? loops[op][SPW_TYPE_I64]
                                : loops[op][type];
}
