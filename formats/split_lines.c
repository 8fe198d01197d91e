#include "formats/split_lines.h"

#include "formats/packed.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "src/specialise.h"
#include "src/status.h"
#include "src/team.h"

typedef struct splitting {
  const spw_layout *from;
  spw_layout to;
  int moved_bits, kept_bits; /* the high and the low bits of an old index */
  int64_t *first_lines;      /* of each part, among the new lines */
} splitting;

static int64_t line_of(const spw_layout *layout, int64_t entry) {
  return spw_lower_bound(layout->offsets, layout->index_bits, 1, layout->lines, entry + 1) - 1;
}

/* Parts have about SPW_ENTRIES_PER_POLL entries, and start where a new line does. */
static int64_t first_entry_of(const splitting *task, int64_t part) {
  const spw_layout *from = task->from;
  const int64_t before = part * SPW_ENTRIES_PER_POLL - 1;
  if (part == 0 || before >= from->entries) {
    return part == 0 ? 0 : from->entries;
  }
  const int64_t next = ((spw_index_at(from, before) >> task->kept_bits) + 1) << task->kept_bits;
  return spw_lower_bound(from->indices, from->index_bits, before,
                         spw_offset_at(from, line_of(from, before) + 1), next);
}

/* Returns how many new lines the part has. Only if it `writes` does it need their arrays. Each
 * entry writes its line's number and end, so that no branch depends on where lines end. */
SPW_INLINE int64_t walk_part(int from_bits, int to_bits, bool writes, const splitting *given,
                             int64_t part) {
  const splitting task = *given;
  const spw_layout from = *task.from;
  const int64_t end = first_entry_of(given, part + 1), mask = (INT64_C(1) << task.kept_bits) - 1;
  int64_t entry = first_entry_of(given, part), lines = writes ? task.first_lines[part] : 0;
  for (int64_t line = line_of(&from, entry); entry < end; line++) {
    const int64_t high = (from.line_numbers != NULL ? from.line_numbers[line] : line)
                         << task.moved_bits;
    const int64_t stop = spw_min(spw_index_get(from.offsets, from_bits, line + 1), end);
    for (int64_t previous = -1; entry < stop; entry++) {
      const int64_t index = spw_index_get(from.indices, from_bits, entry);
      lines += index >> task.kept_bits != previous;
      previous = index >> task.kept_bits;
      if (writes) {
        task.to.line_numbers[lines - 1] = high | previous;
        spw_index_set(task.to.offsets, to_bits, lines, entry + 1);
        spw_index_set(task.to.indices, to_bits, entry, index & mask);
      }
    }
  }
  return lines;
}

static spw_status count_part(void *shared, int64_t part) {
  const splitting *task = shared;
  task->first_lines[part + 1] =
      SPW_WITH_BITS(task->from->index_bits, walk_part, 0, false, task, part);
  return SPW_OK;
}

static spw_status write_part(void *shared, int64_t part) {
  const splitting *task = shared;
  if (task->to.index_bits == 32) {
    SPW_WITH_BITS(task->from->index_bits, walk_part, 32, true, task, part);
  } else {
    SPW_WITH_BITS(task->from->index_bits, walk_part, 64, true, task, part);
  }
  return SPW_OK;
}

/* Storage with the new pattern and no values. On failure it may still need releasing. */
static spw_status split(const spw_context *context, splitting *task, int64_t parts,
                        spw_storage **pattern) {
  const int team = spw_context_team(context, task->from->entries);
  SPW_TRY(spw_team_for_each(context, team, parts, count_part, task));
  for (int64_t part = 0; part < parts; part++) {
    task->first_lines[part + 1] += task->first_lines[part];
  }
  task->to.lines = task->first_lines[parts];
  SPW_TRY(spw_storage_adopt(&task->to, pattern));
  spw_layout *made = &(*pattern)->layout;
  made->offsets = spw_allocate(made->lines + 1, (size_t)made->index_bits / 8);
  made->indices = spw_allocate(made->entries, (size_t)made->index_bits / 8);
  made->line_numbers = spw_allocate(made->lines, sizeof *made->line_numbers);
  if (made->offsets == NULL || made->indices == NULL || made->line_numbers == NULL) {
    return SPW_ERROR_MEMORY;
  }
  spw_index_set(made->offsets, made->index_bits, 0, 0);
  task->to = *made;
  SPW_TRY(spw_team_for_each(context, team, parts, write_part, task));
  return spw_packed_settle_lines(context, *pattern);
}

spw_status spw_split_lines(const spw_context *context, spw_storage *source,
                           const spw_layout *wanted, spw_storage **result) {
  const spw_layout *from = &source->layout;
  const int64_t parts = spw_divide_up(from->entries, SPW_ENTRIES_PER_POLL);
  splitting task = {from, *wanted, .kept_bits = spw_bits_below(wanted->width),
                    .first_lines = spw_allocate_zeroed(parts + 1, sizeof *task.first_lines)};
  task.moved_bits = spw_bits_below(from->width) - task.kept_bits;
  task.to.type = from->type;
  task.to.fill = from->fill;
  task.to.entries = from->entries;
  task.to.index_bits = spw_index_bits_for(context, 2 * from->entries, wanted->width, from->entries);
  task.to.offsets = task.to.indices = task.to.values = task.to.line_numbers = NULL;
  spw_storage *pattern = NULL;
  spw_status status =
      task.first_lines != NULL ? split(context, &task, parts, &pattern) : SPW_ERROR_MEMORY;
  if (status == SPW_OK) {
    pattern->base = spw_storage_retain(source);
    spw_layout whole = pattern->layout;
    whole.values = from->values;
    status = spw_storage_alias(pattern, &whole, result);
  }
  spw_storage_release(pattern);
  spw_release(task.first_lines);
  return status;
}
