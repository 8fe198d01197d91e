/* The inner loops of the CPU engine, compiled for each instruction set.
 *
 * They work on one block of the result at a time, and see it as flat. An entry's key holds its line
 * in the block, its place in that line, and a spare lowest bit:
 *
 *   key = line << line_shift | place << 1
 *
 * So the entries of an operand are one rising list of keys, however short its lines, and one merge
 * serves the whole block. Keys are 32 bits wide where that fits, and 64 bits where not. */
#ifndef SPW_CPU_KERNELS_H
#define SPW_CPU_KERNELS_H

#include "formats/storage.h"
#include "windowing/cpu/simd/background.h"
#include "windowing/expr/fields.h"
#include "windowing/ops/ops.h"

/* Kernels work in whole vectors. They may read and write this far past the end of scratch memory,
 * and read this far past the end of the values that they are given, and this far before them. */
enum { SPW_OVERRUN_BYTES = 1024, SPW_UNDERRUN_BYTES = 16 };

typedef struct spw_keys {
  void *items;
  int64_t count;
  int line_shift;
} spw_keys;

/* An array of 32- or 64-bit integers, each of which stands for itself plus `shift`. That lets a
 * block use part of an operand's offsets or indices where they are. */
typedef struct spw_shifted {
  const void *items;
  int bits;
  int64_t shift;
} spw_shifted;

static inline int64_t spw_shifted_at(spw_shifted array, int64_t position) {
  return spw_index_get(array.items, array.bits, position) + array.shift;
}

typedef struct spw_located {
  int64_t entries;   /* in all segments */
  int64_t gaps;      /* segments that do not start where the one before ends */
  bool bounds_cross; /* in some line, whose indices must then be out of order */
} spw_located;

/* Which of some entries lie between a window's bounds. */
typedef enum spw_coverage { SPW_SHOWS_SOME, SPW_SHOWS_ALL, SPW_SHOWS_NONE } spw_coverage;

/* For each bucket of a list's inverse, the place of its first item, or -1 if it has none. */
typedef struct spw_sieve {
  int32_t *places;
  int shift;
  bool exact; /* a bucket is one index, which the list holds at most once */
} spw_sieve;

/* What it takes to sort the keys of each line. Its arrays have the width of a key. */
typedef struct spw_line_sort {
  void *ends;
  int64_t lines;
  void *keys, *picks, *ranks; /* room for the outcome, and for a number for each key */

  /* Longer lines need a bitmap with a bit for each place, and as much room after it. */
  int64_t longest_compared, bitmap_words;
  uint64_t *bitmap;
} spw_line_sort;

/* What a window on packed axes shows of some entries. Both arrays have the width of the indices. */
typedef struct spw_shown_entries {
  void *places;
  void *run_bounds; /* where each run of them starts and ends among the operand's entries */
  int64_t count, bound_count;
} spw_shown_entries;

/* A value equals the fill if `(bits & mask) - lowest <= range`, unsigned: a test that makes the two
 * zeros equal, or all NaNs, with no floating-point instruction. */
typedef struct spw_fill_test {
  uint64_t mask, lowest, range;
} spw_fill_test;

/* Values that stand for the set bits of `present`. */
typedef struct spw_stored_values {
  const void *values;
  const uint64_t *present;
} spw_stored_values;

/* An op on two operands, whose values start at the first of the `entries`. An operand with presence
 * bits has zero where it has no value, and one without has all values. It works in groups of 64, so
 * it reads and writes past the last entry. If it `streams`, `to` is on a cache line. `to` may be
 * the values of an operand with no presence bits, and only with no bits and no streaming may
 * `background` be NULL. Returns whether any value that it wrote compares equal to `watched`. */
typedef bool (*spw_pair_loop)(void *to, bool streams, const spw_stored_values pair[2],
                              spw_span entries, const void *watched, spw_background *background);

/* One table for each width of lane. Which applies follows from the width of the data: the matrix's
 * indices for the first five, the values for the last five, and the keys for the rest. */
typedef struct spw_lane_kernels {
  /* For each line that `outer` shows at `places`, the entries with an index in `inner`. */
  spw_located (*locate)(const spw_layout *layout, const spw_axis *outer, spw_span places,
                        spw_span inner, spw_span *segments);

  /* Which of the indices of a run lie in a span. Of no indices, that is all. */
  spw_coverage (*coverage)(const void *indices, spw_span run, spw_span span,
                           spw_background *background);

  /* Whether the first `count` numbers of two arrays are the same. */
  bool (*are_equal)(spw_shifted left, spw_shifted right, int64_t count, spw_background *background);

  /* For each position, how many of the `count` bits before it are set. `spare` has room for a
   * number for each of their words. */
  void (*rank)(const uint64_t *bits, int64_t count, spw_shifted positions, int64_t position_count,
               void *ranks, void *spare);

  /* Finds the segments' entries that `fields` show, and changes each segment to its span among
   * their places. `sieves` has one for each field that is a list. */
  void (*filter_fields)(const spw_layout *layout, const spw_fields *fields,
                        const spw_sieve *const *sieves, spw_span *segments, int64_t lines,
                        spw_shown_entries *shown, spw_background *background);

  /* The keys of the segments' entries, with `index - origin` for their place. `keys` comes with
   * their count. If `backward`, the segments are those of the block's lines from last to first. */
  void (*stage)(const spw_layout *layout, const spw_span *segments, int64_t lines, bool backward,
                int64_t origin, spw_keys *keys);

  /* The same for all entries of neighbouring lines of the matrix, which need no segments. */
  void (*stage_whole_lines)(const spw_layout *layout, spw_span lines, int64_t origin,
                            spw_keys *keys);

  /* Whether staged keys are those of sorted lines, and lie within `lines` and `places`. */
  bool (*keys_are_sound)(const spw_keys *keys, int64_t lines, int64_t places, bool backward);

  /* Keeps the keys whose place is a multiple of `step`, and divides it. A negative step counts from
   * the last of the `places`, and reverses the list. `kept` gets a bit for each key given. */
  void (*select)(spw_keys *keys, int64_t step, int64_t places, uint64_t *kept,
                 spw_background *background);

  /* As `select`, for an index list: keeps the keys for which `offset + place` has a bucket. If the
   * sieve is exact, their places become the list's, less `first_place`. */
  void (*sift)(spw_keys *keys, const spw_sieve *sieve, int64_t offset, int64_t first_place,
               uint64_t *kept, spw_background *background);

  /* The union of two lists, and a bit for each of its keys that says which lists hold it. */
  void (*merge)(const spw_keys *left, const spw_keys *right, spw_keys *both, uint64_t *in_left,
                uint64_t *in_right, spw_background *background);

  /* Whether the longer list has every key of the shorter. If so, `in_shorter` marks those in it. */
  bool (*is_subset)(const spw_keys *shorter, const spw_keys *longer, uint64_t *in_shorter,
                    spw_background *background);

  /* For the few keys that both lists hold: their positions in the left one, in the right one, and
   * the keys themselves. It returns how many it found among about the first `limit` of all keys.
   * `spare` has 8 bytes for each key. */
  int64_t (*match)(const spw_keys *left, const spw_keys *right, int64_t limit, void *const found[3],
                   void *spare, spw_background *background);

  /* For many: a bit for each key of each list, set if the other list holds it too. `spare` has room
   * for the keys of both. */
  void (*intersect)(const spw_keys *left, const spw_keys *right, uint64_t *of_left,
                    uint64_t *of_right, void *spare, spw_background *background);

  /* Sorts each line's keys, which all differ. The picks say where each came from. */
  void (*sort_lines)(const spw_keys *keys, const spw_line_sort *sort, spw_background *background);

  /* For each line, how many keys are of it or of one before, at the width of a key. `spare` has
   * room for a key a line. */
  void (*find_ends)(const spw_keys *keys, int64_t lines, void *ends, void *spare);

  /* Writes `first_place + place` for each key, and nothing more. `indices` may be the keys' own. */
  void (*decode)(const spw_keys *keys, int64_t first_place, void *indices);

  /* Spreads values over the set bits among `count`, with `fill` between. */
  void (*expand)(void *to, const void *from, const uint64_t *bits, int64_t count, const void *fill,
                 spw_background *background);

  /* NULL where expanding each operand and then running the op's own loop has to do. */
  spw_pair_loop (*pair_loop)(spw_op op, spw_type type);

  /* Keeps those of `count` items whose bit is set. `to` may be `items`. */
  void (*compress)(void *to, const void *items, const uint64_t *bits, int64_t count);

  /* Sets the bits of the values that are not the fill, and leaves the others alone. */
  void (*mark_different)(const void *values, int64_t count, const spw_fill_test *test,
                         uint64_t *bits);

  /* Whether any of the values is the fill. Each has 1 or 2 `parts`, with a test for each. */
  bool (*any_is_fill)(const void *values, int64_t count, int parts, const spw_fill_test *tests);
} spw_lane_kernels;

typedef struct spw_byte_kernels {
  /* Joins the `total` items of some runs of an array that has `length` items of `size` bytes. */
  void (*gather_runs)(void *to, const void *array, int64_t length, size_t size,
                      const spw_span *runs, int64_t run_count, int64_t total,
                      spw_background *background);

  /* memcpy() past the caches, which saves reading the destination. Call `fence` after the last.
   * `background` may be NULL. */
  void (*stream)(void *to, const void *from, size_t bytes, spw_background *background);
  void (*fence)(void);

  /* `bits` has a bit for each set bit among `count` of `mask`. This spreads them over those.
   * `to` may be `mask`. */
  void (*deposit)(uint64_t *to, const uint64_t *bits, const uint64_t *mask, int64_t count);

  int64_t (*count_bits)(const uint64_t *bits, spw_span range);

  /* Lists the set bits among `count`, for few of them. */
  void (*list_bits)(const uint64_t *bits, int64_t count, int32_t *positions);
} spw_byte_kernels;

SPW_DECLARE_VARIANTS(const spw_lane_kernels, spw_kernels32);
SPW_DECLARE_VARIANTS(const spw_lane_kernels, spw_kernels64);
SPW_DECLARE_VARIANTS(const spw_byte_kernels, spw_byte_kernels);

static inline const spw_lane_kernels *spw_lane_kernels_for(spw_isa isa, size_t bits) {
  return bits == 32 ? SPW_PICK_VARIANT(spw_kernels32, isa) : SPW_PICK_VARIANT(spw_kernels64, isa);
}

static inline const spw_byte_kernels *spw_byte_kernels_for(spw_isa isa) {
  return SPW_PICK_VARIANT(spw_byte_kernels, isa);
}

#endif
