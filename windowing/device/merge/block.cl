/* A block's keys: the operands' indices, merged in local memory.
 *
 * Each entry that the block reads gets a slot: operand by operand, line by line, in the window's
 * order. Its key has its line within the block in the high bits, and its place key (window.cl) in
 * the low ones. Each operand's keys are thus sorted, however many lines they span, and merging them
 * brings the entries of one place together. Two operands, the usual case, are merged straight into
 * their union. The host defines:
 *   ITEMS         entries that each work-item merges
 *   SEGMENTS      the most lines in a block, times the operands
 *   WIDE_KEYS     whether keys have 64 bits
 *   LISTS_HEADS   whether the ending calls choose_entries()
 *   FETCH_AHEAD   whether values are prefetched while their indices are merged
 *   MATCHES       whether a pair keeps only the entries that both have: see check_unmatched()
 *   WHOLE_LINES, SORTS   whether whole_lines.cl and sorting.cl take part */

#define CAPACITY (GROUP * ITEMS)
#define IS_PAIR (OPERAND_COUNT == 2)

#if WIDE_KEYS
typedef ulong key;
#else
typedef uint key;
#endif

/* Fills the slots after the last key. It is even, so it counts as an entry that the window hides.
 */
#define NO_KEY ((key)-2)

#define NO_SLOT 0xffffu

typedef struct {
  key padded_keys[1 + CAPACITY + 1];
  union {
    struct {
      /* While keys are loaded, marks: see mark_segment(). Then the slot that each merged key came
       * from. An ending may reuse this once it has the values. */
      ushort slots[CAPACITY + 1];
      /* For each entry of the union, the first of its equal merged keys. */
      ushort heads[LISTS_HEADS ? CAPACITY : 1];
    } of_keys;
    /* For each entry of a pair's union, both operands' slots in 16 bits each, or NO_SLOT. */
    uint of_pair[IS_PAIR ? CAPACITY : 1];
  } from;
  uint marked[GROUP > 1 ? CAPACITY / 32 : 1]; /* a bit for each slot that has a mark */

  /* A segment is what the block reads of one operand in one line, and has the number
   * `operand * lines + line`. It fills the slots from its start on. A slot's entry lies in the
   * operand's arrays at the segment's origin plus the slot, or minus it if the window is reversed.
   */
  ushort starts[SEGMENTS + 1];
  position origins[WHOLE_LINES ? OPERAND_COUNT : SEGMENTS];
#if WHOLE_LINES
  uint run_ends[OPERAND_COUNT]; /* in slots */
#endif
#if SORTS
  uint buckets[CAPACITY + 1];
#endif

  ushort line_ends[SEGMENTS / OPERAND_COUNT + 1]; /* in entries of the result */
  pattern patterns[OPERAND_COUNT];
  scan_space scans[2];
#ifdef ENDING_SPACE
  ENDING_SPACE ending;
#endif
  ulong earlier_entries;
  uint number, is_abandoned, has_drops;
} block_space;

typedef struct {
  __local block_space *space;
  __local key *keys;
  __local ushort *slots, *heads;
  const __global cut *cuts; /* the cuts before and after the block; NULL for whole lines */
  long first_line;
  uint lines;       /* that it reads from */
  uint ended_lines; /* that end inside it */
  uint place_bits;
  uint size; /* in slots, and after the merge in keys */
} block;

INLINE block open_block(__local block_space *space, const spw_merge_launch *launch,
                        const __global cut *cuts) {
  const long number = space->number * launch->spacing;
  block b = {space, space->padded_keys + 1, space->from.of_keys.slots, space->from.of_keys.heads};
  b.first_line = number * launch->block_lines;
  b.place_bits = launch->place_bits;
  if (launch->block_lines > 0) {
    b.lines = b.ended_lines = min(launch->block_lines, launch->lines - b.first_line);
  } else {
    b.cuts = cuts + number;
    b.first_line = b.cuts[0].line;
    b.ended_lines = b.cuts[1].line - b.first_line;
    b.lines = b.ended_lines + (b.cuts[1].splits[0] != UNKNOWN);
  }
  return b;
}

/* The slot after the last of an operand. */
INLINE uint end_of_operand(const block *b, uint operand) {
#if WHOLE_LINES
  return b->space->run_ends[operand];
#else
  return b->space->starts[(operand + 1) * b->lines];
#endif
}

/* ---- 1. Locate ------------------------------------------------------------------------------ */

INLINE segment locate_in_block(const block *b, const __global long *tables, uint operand,
                               uint line) {
  const __local pattern *source = &b->space->patterns[operand];
  const position from = b->cuts && line == 0 ? b->cuts[0].splits[operand] : UNKNOWN;
  const position to = b->cuts && line == b->ended_lines ? b->cuts[1].splits[operand] : UNKNOWN;
  const bool backwards = is_reversed(source);
  return locate(source, tables, b->first_line + line, backwards ? to : from, backwards ? from : to);
}

INLINE uint operand_of(const block *b, uint segment_number) {
  return OPERAND_COUNT <= 2 ? segment_number >= b->lines : segment_number / b->lines;
}

/* The whole group calls this before its first barrier. */
INLINE void clear_marks(__local block_space *space) {
#pragma unroll 1
  for (uint word = work_item(); GROUP > 1 && word < CAPACITY / 32; word += GROUP) {
    space->marked[word] = 1;
  }
}

/* A mark tells the line and the operand of a slot. A segment marks its first slot, and each of
 * the others that is a multiple of LANES. So one word of bits leads from any slot to its mark. */
#define LINE_BITS 11

INLINE void mark_segment(const block *b, uint operand, uint line, uint start, uint end) {
  if (GROUP > 1 && start < end) {
    atomic_or(&b->space->marked[start / 32], 1u << start % 32);
  }
#pragma unroll 1
  for (uint slot = start; slot < end; slot = (slot | (LANES - 1)) + 1) {
    b->slots[slot] = operand << LINE_BITS | line;
  }
}

INLINE uint mark_of(const block *b, uint slot) {
  return b->slots[GROUP > 1 ? slot - clz(b->space->marked[slot / 32] << (~slot % 32)) : slot];
}

INLINE position origin_of(const block *b, uint operand, uint line) {
  return b->space->origins[WHOLE_LINES ? operand : operand * b->lines + line];
}

/* Gives each segment its slots, and sets the block's size. That may exceed the capacity. */
INLINE void assign_slots(block *b, const __global long *tables) {
  __local block_space *space = b->space;
  const uint segments = OPERAND_COUNT * b->lines, share = (segments + GROUP - 1) / GROUP;
  const uint first = work_item() * share, end = min(first + share, segments);
  uint held = 0;
#pragma unroll 1
  for (uint number = first; number < end; number++) {
    const uint operand = operand_of(b, number);
    const __local pattern *source = &space->patterns[operand];
    const segment found = locate_in_block(b, tables, operand, number - operand * b->lines);
    space->origins[number] = is_reversed(source) ? found.end - 1 + held : found.begin - held;
    held = min(held + (found.end - found.begin), (position)CAPACITY + 1);
    space->starts[number + 1] = held;
  }
  const group_sum sum = group_scan(&space->scans[0], held);
  uint start = sum.before;
#pragma unroll 1
  for (uint number = first; number < end && sum.total <= CAPACITY; number++) {
    const uint operand = operand_of(b, number), next = space->starts[number + 1] += sum.before;
    const bool backwards = is_reversed(&space->patterns[operand]);
    space->origins[number] = position_of(space->origins[number], !backwards, sum.before);
    mark_segment(b, operand, number - operand * b->lines, start, next);
    start = next;
  }
  b->size = sum.total;
  local_barrier();
}

/* ---- 2. Load -------------------------------------------------------------------------------- */

/* Where a slot's entry comes from. */
typedef struct {
  const __local pattern *source;
  position at;
  uint line;
} slot_entry;

INLINE slot_entry entry_of_slot(const block *b, uint slot) {
  const uint mark = mark_of(b, slot), operand = OPERAND_COUNT > 1 ? mark >> LINE_BITS : 0;
  const uint line = OPERAND_COUNT > 1 ? mark % (1 << LINE_BITS) : mark;
  const __local pattern *source = b->space->patterns + operand;
  const slot_entry found = {
      source, position_of(origin_of(b, operand, line), is_reversed(source), slot), line};
  return found;
}

/* A block waits for the counts of all earlier ones, and so for the slowest load of any. So each
 * prefetches the indices of a block that starts a little later. */
INLINE void fetch_later_indices(const block *b) {
  const slot_entry own = entry_of_slot(b, min(work_item() * ITEMS, b->size - 1));
  const position later = own.at + (position)own.source->window.ahead;
  if (later < (position)own.source->window.ahead_end) {
    fetch_ahead((const __global int *)own.source->indices + ((ulong)later << own.source->is_wide));
  }
}

/* Fills in the keys, and pads them. All of a work-item's loads are under way before it uses one. */
INLINE void load_keys(const block *b, const __global long *tables, position width) {
  const uint first_of_lanes = work_item() / LANES * (LANES * ITEMS);
  const uint first = first_of_lanes + work_item() % LANES;
  if (b->size > 0 && first_of_lanes <= b->size) {
    source_index indices[ITEMS];
    const __local pattern *homes[ITEMS];
    key line_keys[ITEMS];
    FOR_PADDED(i, b->size + 1, ITEMS) {
      const slot_entry own = entry_of_slot(b, min(first + i * LANES, b->size - 1));
      indices[i] = read_index(own.source, own.source->indices, own.at);
      if (FETCH_AHEAD) {
        fetch_ahead(own.source->values + (ulong)own.at * value_size_of(own.source));
      }
      homes[i] = own.source;
      line_keys[i] = (key)own.line << b->place_bits;
    }
    if (FETCH_AHEAD && LOOKS_BACK) {
      fetch_later_indices(b);
    }
    __local key *keys = b->keys + first;
    FOR_PADDED(i, b->size + 1, ITEMS) {
      const key own = line_keys[i] | (key)place_key_of(homes[i], tables, indices[i], width);
      keys[i * LANES] = i * LANES < (int)(b->size - first) ? own : NO_KEY;
    }
  }
  local_barrier();
}

/* ---- 3. Merge ------------------------------------------------------------------------------- */

/* How many of the first `count` merged keys come from before `split`. Those win ties. */
INLINE uint merge_path(const __local key *keys, uint split, uint end, uint count) {
  uint low = max(count, end - split) - (end - split), high = min(count, split);
  while (low < high) {
    const uint middle = (low + high) / 2;
    if (keys[middle] <= keys[split + count - 1 - middle]) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/* Merges an operand's keys into those of the earlier operands. Each work-item makes ITEMS
 * consecutive keys. ITEMS is odd, so that neighbours use different banks of local memory. */
INLINE void merge_operand(const block *b, uint operand) {
  __local key *keys = b->keys;
  const uint split = end_of_operand(b, operand - 1), end = end_of_operand(b, operand);
  const uint first = work_item() * ITEMS;
  const int count = (int)end - (int)first;
  key merged[ITEMS];
  uint slots[ITEMS];
  if (count > 0) {
    uint left = merge_path(keys, split, end, first), right = split + first - left;
    key left_key = left < split ? keys[left] : NO_KEY;
    key right_key = right < end ? keys[right] : NO_KEY;
    FOR_PADDED(i, count, ITEMS) {
      const bool takes_left = left_key <= right_key;
      const uint taken = takes_left ? left : right;
      merged[i] = min(left_key, right_key);
      slots[i] = operand > 1 && takes_left && left < split ? b->slots[taken] : taken;
      const key next = taken + 1 < (takes_left ? split : end) ? keys[taken + 1] : NO_KEY;
      left = takes_left ? taken + 1 : left;
      right = takes_left ? right : taken + 1;
      left_key = takes_left ? next : left_key;
      right_key = takes_left ? right_key : next;
    }
  }
  local_barrier();
  if (count > 0) {
    FOR_PADDED(i, count, ITEMS) {
      if (operand == OPERAND_COUNT - 1 || i < count) {
        (keys + first)[i] = merged[i];
        (b->slots + first)[i] = slots[i];
      }
    }
  }
  local_barrier();
}

/* The same for a pair, whose equal keys become one. The block's keys are then its entries. */
INLINE void merge_pair(block *b) {
  __local key *keys = b->keys;
  const uint split = end_of_operand(b, 0), end = b->size;
  const uint first = work_item() * ITEMS, stop = min(first + ITEMS, end);
  const int count = (int)end - (int)first;
  key merged[ITEMS];
  uint slots[ITEMS], chosen = 0;
  if (count > 0) {
    uint left = merge_path(keys, split, end, first), right = split + first - left;
    /* The work-item before has taken both of two equal keys. */
    right = min(right + ((keys + left)[-1] == keys[right]), end);
    FOR_PADDED(i, count, ITEMS) {
      const key left_key = left < split ? keys[left] : NO_KEY, right_key = keys[right];
      const bool takes_left = left_key <= right_key, takes_right = right_key <= left_key;
      const bool is_entry = left + right < split + stop && (!MATCHES || left_key == right_key);
      merged[i] = is_entry ? min(left_key, right_key) : 0;
      slots[i] = (MATCHES || takes_left ? left : NO_SLOT) +
                 ((MATCHES || takes_right ? right : NO_SLOT) << 16);
      chosen += merged[i] & 1;
      left += takes_left;
      right = min(right + takes_right, end);
    }
  }
  const group_sum sum = group_scan(&b->space->scans[0], chosen);
  uint entry = sum.before;
  if (count > 0) {
    FOR_PADDED(i, count, ITEMS) {
      if (merged[i] & 1) {
        keys[entry] = merged[i];
        b->space->from.of_pair[entry++] = slots[i];
      }
    }
  }
  b->size = sum.total;
  local_barrier();
}

INLINE void merge_keys(block *b) {
  if (IS_PAIR) {
    merge_pair(b);
  }
  for (uint operand = 1; !IS_PAIR && operand < OPERAND_COUNT; operand++) {
    merge_operand(b, operand);
  }
}

/* ---- 4. Choose the entries ------------------------------------------------------------------ */

/* A head is the first of the equal merged keys of a place that the window shows. */
INLINE bool is_head(const __local key *at) {
  return IS_PAIR || (at[0] & 1) & (OPERAND_COUNT == 1 || at[0] != at[-1]);
}

/* Counts the entries of the union, and lists them for head_of(). */
INLINE uint choose_entries(const block *b) {
  if (IS_PAIR) {
    return b->size;
  }
  const uint first = work_item() * ITEMS;
  const int count = (int)b->size - (int)first;
  bool is_chosen[ITEMS];
  uint chosen = 0;
  if (count > 0) {
    FOR_PADDED(i, count, ITEMS) {
      is_chosen[i] = is_head(b->keys + first + i);
      chosen += is_chosen[i];
    }
  }
  const group_sum sum = group_scan(&b->space->scans[0], chosen);
  if (count > 0) {
    __local ushort *next = b->heads + sum.before;
    FOR_PADDED(i, count, ITEMS) {
      if (is_chosen[i]) {
        *next++ = first + i;
      }
    }
  }
  local_barrier();
  return sum.total;
}

INLINE uint head_of(const block *b, uint entry) { return IS_PAIR ? entry : b->heads[entry]; }

/* ---- What an ending can ask about an entry -------------------------------------------------- */

/* Within the block. */
INLINE uint line_of(const block *b, uint head) { return b->keys[head] >> b->place_bits; }

INLINE ulong place_of(const block *b, uint head) {
  return (b->keys[head] & (NO_KEY >> (8 * sizeof(key) - b->place_bits))) >> 1;
}

INLINE sources sources_of(const block *b, uint head) {
  const __local block_space *space = b->space;
  const key own = b->keys[head];
  const uint line = line_of(b, head);
  sources found;
  found.present = 0;
#if GATHERED_COUNT
  found.line = b->first_line + line;
  found.place = place_of(b, head);
#endif
  const uint of_pair = IS_PAIR ? space->from.of_pair[head] : 0;
  bool has_more = true;
#pragma unroll
  for (uint j = 0; j < OPERAND_COUNT; j++) {
    const uint slot = IS_PAIR                      ? of_pair >> 16 * j & NO_SLOT
                      : OPERAND_COUNT > 1 || SORTS ? b->slots[head]
                                                   : head;
    const bool is_present =
        IS_PAIR ? MATCHES || slot != NO_SLOT
                : has_more & (j == OPERAND_COUNT - 1 || slot < end_of_operand(b, j));
    found.at[j] = position_of(origin_of(b, j, line), is_reversed(&space->patterns[j]), slot);
    found.present |= (uint)is_present << j;
    if (OPERAND_COUNT > 2) {
      head += is_present;
      has_more = has_more & (b->keys[head] == own);
    }
  }
  return found;
}

/* How many of the block's `count` result entries lie in its first `lines` lines. */
INLINE uint count_in_lines(const block *b, uint count, uint lines) {
  uint low = 0, high = count;
  while (low < high) {
    const uint middle = (low + high) / 2;
    if (line_of(b, head_of(b, middle)) < lines) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
