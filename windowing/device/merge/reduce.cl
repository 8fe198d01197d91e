/* The ending that folds a block's values, and stores none. It needs no number for an entry, so it
 * goes through the merged keys themselves, and passes over those that are not heads. */
#include "windowing/device/fold.cl"

#if !EACH_PLACE
#include "windowing/device/pieces.cl"
#define ENDING_SPACE fold_space
#endif
#include "windowing/device/merge/ending.cl"

#define ENDING_PARAMETERS FOLD_PARAMETERS
#define ENDING_ARGUMENTS FOLD_ARGUMENTS

/* What a work-item has folded so far. */
typedef struct {
  uint first_line, line; /* within the block: of its first key, and of its latest */
  bool is_first_in_line; /* whether its first key is also the first of that line */
  partial first, latest; /* of its entries in those two lines */
} progress;

#if EACH_PLACE
#include "windowing/device/merge/places.cl"
#elif EACH_LINE

/* Between cuts, other blocks may have a part of the first and the last line. So those two become
 * the block's two pieces. */
INLINE void finish_line(const block *b, const fold_target *to, uint line, partial all) {
  if (b->cuts && (line == 0 || line == b->lines - 1)) {
    to->pieces[2 * (long)b->space->number + (line > 0)].part = all;
  } else {
    write_result(to, b->first_line + line, all);
  }
}

/* Gives every line the result that stands if it has no entry. */
INLINE void clear_lines(const block *b, const fold_target *to) {
  const uint edge = b->cuts != 0;
  for (uint line = edge + work_item(); line + edge < b->lines; line += GROUP) {
    write_result(to, b->first_line + line, nothing(to));
  }
  for (uint i = work_item(); i < 2 * edge; i += GROUP) {
    __global piece *own = to->pieces + 2 * (long)b->space->number + i;
    own->part = nothing(to);
    own->line = b->first_line + i * (max(b->lines, 1u) - 1);
  }
}

INLINE void enter_line(const block *b, const fold_target *to, progress *own, uint line) {
  if (line != own->line) {
    if (own->line == own->first_line) {
      own->first = own->latest;
    } else {
      finish_line(b, to, own->line, own->latest);
    }
    own->line = line;
    own->latest = nothing(to);
  }
}

/* A line that several work-items share is finished by the first of them. */
INLINE void finish_shared_lines(const block *b, const fold_target *to, const progress *own) {
  __local fold_space *space = &b->space->ending;
  const uint item = work_item();
  const bool has_one_line = own->line == own->first_line;
  const partial first =
      fold_group(space, has_one_line ? own->latest : own->first, own->first_line, GROUP);
  if (own->is_first_in_line) {
    finish_line(b, to, own->first_line, first);
  }
  if (!has_one_line) {
    const bool goes_on = item + 1 < GROUP && space->lines[item + 1] == own->line;
    finish_line(b, to, own->line,
                goes_on ? combine(own->latest, space->parts[item + 1]) : own->latest);
  }
}

#endif

INLINE void take(const fold_target *to, progress *own, result_value value, ulong place) {
#if EACH_PLACE
  fold_into_place(to, place, value, 1);
#else
  own->latest = combine(own->latest, single(to, value, place));
#endif
}

/* Takes the entries of `count` keys, from `first` on and `stride` apart. */
INLINE void take_entries(const block *b, const formula *f, const fold_target *to, progress *own,
                         uint first, uint stride, int count) {
  FOR_ITEMS(batch, (count + BATCH - 1) / BATCH, BATCHES) {
    const int done = batch * BATCH;
    inputs loaded[BATCH];
    bool is_entry[BATCH];
    FOR_ITEMS(i, count - done, BATCH) {
      const uint at = first + (done + i) * stride;
      is_entry[i] = is_head(b->keys + at);
      if (is_entry[i]) {
        const sources from = sources_of(b, at);
        loaded[i] = fetch(f, &from);
      }
    }
    FOR_ITEMS(i, count - done, BATCH) {
      const uint at = first + (done + i) * stride;
#if EACH_LINE
      enter_line(b, to, own, line_of(b, at));
#endif
      if (is_entry[i]) {
        take(to, own, compute(f, loaded[i]).value, place_of(b, at));
      }
    }
  }
}

INLINE void end_block(const block *b, const formula *f, __global ulong *chain,
                      const spw_merge_launch *launch, ENDING_PARAMETERS) {
  check_unmatched(b, f);
  const fold_target to = {FOLD_ARGUMENTS};
  progress own = {UINT_MAX, UINT_MAX, false, nothing(&to), nothing(&to)};
#if EACH_LINE
  clear_lines(b, &to);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

  /* Each work-item takes equally many consecutive keys, however long the lines are. An odd number
   * keeps neighbours in different banks of local memory. */
  const int share = min((b->size + GROUP - 1) / GROUP | 1, (uint)ITEMS),
            first = work_item() * share;
  const int count = clamp((int)b->size - first, 0, share);
  if (count > 0) {
    own.first_line = own.line = line_of(b, first);
    own.is_first_in_line = first == 0 || line_of(b, first - 1) != own.line;
  }
  take_entries(b, f, &to, &own, first, 1, count);
  finish_shared_lines(b, &to, &own);
#else
  take_entries(b, f, &to, &own, work_item(), GROUP, own_entries(b->size));
#if !EACH_PLACE
  const partial all = fold_group(&b->space->ending, own.latest, 0, GROUP);
  if (work_item() == 0) {
    pieces[b->space->number].part = all;
  }
#endif
#endif
}

#include "windowing/device/merge/merge.cl"
