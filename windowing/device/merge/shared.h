/* What the merge's kernels and their host code agree on. This is both C and OpenCL C. */
#ifndef SPW_MERGE_SHARED_H
#define SPW_MERGE_SHARED_H

#ifdef __OPENCL_VERSION__
typedef long int64_t;
#else
#include <stdint.h>
#endif

/* Place i shows index `start + i * step`. A step of 0 is a list whose lowest item is `start`. Lists
 * lie in one buffer of tables, at offsets that count 8-byte words. */
typedef struct spw_merge_axis {
  int64_t start, step;

  /* A range: n / |step| is (n * reciprocal) >> shift for n below 2^31.
   * A rising list: the members of its spw_inverse.
   * Any other list: a bucket for each index, with the place key (window.cl) of one place that shows
   * it. After the buckets, each place has the key of the next place with the same item, or 0. */
  int64_t reciprocal, shift;
  int64_t bucket_count, buckets, items;
} spw_merge_axis;

/* One operand's window. */
typedef struct spw_merge_window {
  /* Line i shows source line `outer_start + i * outer_step`, or with a step of 0, item i of the
   * list at `outer_start`. */
  int64_t outer_start, outer_step;

  /* The indices from `first` to before `end` are read. */
  int64_t first, end, source_width;

  /* Indices this many entries on are prefetched, up to position `ahead_end`, which may be 0. */
  int64_t ahead, ahead_end;

  spw_merge_axis inner;
} spw_merge_window;

/* One of the axes that an index packs, as in spw_field. Its coordinate is `index >> shift & mask`,
 * and the window shows `count` of those. If any operand has fields, the tables have equally many
 * for every operand, or one set that all share. They lie at the start, or after the windows. */
typedef struct spw_merge_field {
  int64_t count, mask, shift, place_shift;
  spw_merge_axis axis;
} spw_merge_field;

/* Up to this many windows are a kernel argument. More lie at the start of the tables. */
#define SPW_WINDOWS_BY_VALUE 4

/* Where a gathered operand's value lies: at `start + line * line_step + place * place_step`, plus
 * the terms that begin at word `terms` of the tables. */
typedef struct spw_merge_gather {
  int64_t start, line_step, place_step, terms, term_count;
} spw_merge_gather;

/* What a list or a field adds to that position. Its coordinate is `>> shift & mask` of the line or
 * the place. It adds `stride` times that, or times that item of the list, unless `list` is -1. */
typedef struct spw_merge_term {
  int64_t is_of_line, shift, mask, stride, list;
} spw_merge_term;

/* With up to this many operands in all, gathers are a kernel argument. Else they are in the tables.
 */
#define SPW_GATHERS_BY_VALUE 8

/* How one launch divides the result into blocks. */
typedef struct spw_merge_launch {
  int64_t lines, width; /* of the result */
  int64_t place_bits;   /* the low bits of a key, below its line within the block */
  int64_t block_count;
  int64_t block_lines; /* of each block, unless there are cuts */
  int64_t spacing;     /* 1, or for a sample, how many blocks of the result each one stands for */

  /* For cuts: a line weighs its entries plus `line_weight`. Cuts aim at multiples of
   * `block_weight`, and may fall short by `tolerance`. */
  int64_t line_weight, block_weight, tolerance;

  int64_t checked; /* what spw_program.breaks_fill needs checked: the bits below */

  int64_t epoch;       /* tells this launch's words in the chain from older ones */
  int64_t only_counts; /* in the first of two launches, where groups do not look back */
} spw_merge_launch;

enum { SPW_CHECKS_LINES = 1, SPW_CHECKS_PLACES = 2, SPW_CHECKS_FACTOR = 4 };

/* How a walk (walk.cl) divides its work, besides blocks of lines. */
typedef struct spw_merge_walk {
  int64_t lane_bits;             /* a team has 2 to the power of this many work-items */
  int64_t stripes, stripe_width; /* of the indices that are read, or of the factor's columns */
  int64_t columns;               /* of the factor */
  int64_t longest;               /* a segment with more entries is an overflow */
} spw_merge_walk;

/* The words of the chain. Every group uses the first two, so each has its own cache line. */
enum { SPW_CHAIN_TICKETS = 0, SPW_CHAIN_ABANDONED = 16, SPW_CHAIN_LINKS = 32 };

/* The words of the mailbox. All but the first are flags. */
enum {
  SPW_REPORT_ENTRIES,
  SPW_REPORT_OVERFLOW,       /* a block of whole lines held too many entries */
  SPW_REPORT_UNFILTERED,     /* an entry needs dropping, and the launch does not filter */
  SPW_REPORT_NEGATIVE_POWER, /* see spw_step.checks_exponent */
  SPW_REPORT_BROKEN_FILL,    /* see spw_program.breaks_fill */
  SPW_REPORT_UNMATCHED,      /* an entry that matching left out does not give the fill */
  SPW_REPORT_NEW_PATTERN     /* a refill needs other entries than those stored, or a map has unlike
                                operands */
};

#define SPW_EPOCH_BITS 20

/* The size of a group times the entries of a block is below 2 to the power of this. */
#define SPW_GROUP_SUM_BITS 22

/* A recipe describes this many entries of the union in one word. */
#define SPW_WORD_ENTRIES 32

#endif
