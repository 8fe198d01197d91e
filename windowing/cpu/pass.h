/* A pass is one execution of a program by a team of threads, each of which is a worker. This is
 * what all stages of the CPU engine share. */
#ifndef SPW_CPU_PASS_H
#define SPW_CPU_PASS_H

#include "src/status.h"
#include "src/team.h"
#include "windowing/cpu/arena.h"
#include "windowing/cpu/select/list_lookup.h"
#include "windowing/cpu/simd/bits.h"
#include "windowing/cpu/simd/kernels.h"
#include "windowing/engine.h"

/* A rectangle of the result that one worker does at a time, small enough for its cache. */
typedef struct spw_block {
  spw_span lines, places;
} spw_block;

/* Positions in a block are 32 bits wide. Only a line that cannot be cut can get near that. */
static inline spw_status spw_check_block_size(int64_t entries) {
  return entries <= INT32_MAX / 2
             ? SPW_OK
             : SPW_FAIL(SPW_ERROR_LIMIT, "an unsorted index list meets more than 2^30 entries at "
                                         "once; sort the list, or take it in parts");
}

/* How a pass leaves out the entries that its result must not store. */
typedef enum spw_dropping {
  SPW_DROPS_NOTHING,
  SPW_WATCHES_FOR_FILL, /* it expects none, and stops at the first value that equals the fill */
  SPW_FILTERS           /* it computes each block's values first, and keeps some of them */
} spw_dropping;

/* Whether a block may keep just the entries that both operands have: see merge/matching.h. */
typedef enum spw_matching {
  SPW_NEVER_MATCHES,
  SPW_MATCHES_IF_FINITE, /* the others give the fill, unless an operand has an infinity or a NaN */
  SPW_MATCHES_IF_FILL,   /* they may, which only computing them tells */
  SPW_MATCHES_IF_FEW     /* they count in a fold of the whole */
} spw_matching;

/* Workers only read it. */
typedef struct spw_pass {
  const spw_context *context;
  const spw_program *program;
  const spw_byte_kernels *bytes;
  spw_pair_loop pair; /* for the last step, if it has such a loop */
  spw_dropping dropping;

  /* The result is too large for the cache, so it is written past it. */
  bool streams;

  /* Hold a finished block in cache, and stream it out during the next block's merge. */
  bool defers_stores;

  /* For a reduction. Its blocks do not depend on the team, so that neither do the bits of a sum. */
  bool reduces;
  bool keeps_lines_whole;
  bool folds_whole;
  bool ignores_places; /* the ending needs only values, and perhaps where lines end */

  spw_matching matching;

  /* Set by spw_pass_cut_band(). The pass reads no entry outside the band. */
  struct spw_banded *banded;

  /* Set by spw_pass_choose_keys(). */
  int key_bits, line_shift;
  int64_t most_lines; /* that the keys of one block can tell apart */
  const spw_lane_kernels *kernels;

  spw_list_lookup *lookups; /* NULL unless an operand has an index list on an inner axis */
} spw_pass;

/* An operand's lookups: one for each of its fields, or with none, for its inner axis. */
static inline spw_list_lookup *spw_pass_lookups(const spw_pass *pass, int operand) {
  return &pass->lookups[operand * SPW_MAX_ORDER];
}

/* Whether the program only loads operands for its pair loop, which then also expands them. */
static inline bool spw_pass_is_one_pair(const spw_pass *pass) {
  const spw_program *program = pass->program;
  return pass->pair != NULL && program->operand_count <= 2 &&
         program->step_count == program->operand_count + 1;
}

typedef struct spw_worker {
  const spw_pass *pass;
  int number, team;
  spw_arena scratch;  /* reset for each block */
  spw_arena deferred; /* holds a finished block until it has been streamed out */
  bool
      defers_stores; /* this block's. Not if it had no merge, as the next likely has none either. */
  struct spw_tiles *tiles;
  spw_background *background;
  int64_t unpolled; /* values computed since it last looked whether its team is stopping */
  bool met_fill;    /* while it was watching; the values from there on are not computed */
} spw_worker;

/* Scratch memory for a bit an entry, not cleared. NULL if there is none. */
static inline uint64_t *spw_take_bits(spw_worker *worker, int64_t count) {
  return spw_arena_take(&worker->scratch, spw_words_for(count), sizeof(uint64_t));
}

/* Whether a pass that moves this much memory should stream its result. */
bool spw_exceeds_cache(const spw_context *context, int64_t bytes, int team);

/* The same for a pass that merges, and so can defer its stores. */
bool spw_is_worth_deferring(const spw_context *context, int64_t bytes, int team);

spw_pass spw_pass_begin(const spw_context *context, const spw_program *program);

/* If the program has the fill outside a band, and need not keep those entries, this replaces it by
 * one for the inside. */
spw_status spw_pass_cut_band(spw_pass *pass);

/* The loop that computes the program's last step, stores it and watches for the fill, or NULL. */
spw_pair_loop spw_last_pair_loop(spw_isa isa, const spw_program *program);

/* Chooses keys that let a block have `wanted_lines`, if any can. */
void spw_pass_choose_keys(spw_pass *pass, int64_t wanted_lines);

/* Builds `lookups`. */
spw_status spw_pass_invert_lists(spw_pass *pass);

void spw_pass_end(spw_pass *pass);

#endif
