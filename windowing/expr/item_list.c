#include "windowing/expr/item_list.h"

#include "src/arithmetic.h"
#include "src/context.h"
#include "src/memory.h"
#include "src/status.h"
#include "src/team.h"

#include <inttypes.h>
#include <string.h>

spw_status spw_list_allocate(int64_t count, spw_item_list **list) {
  if (count >= INT32_MAX) {
    return SPW_FAIL(SPW_ERROR_LIMIT, "an index list of %" PRId64 " items is above 2^31 - 2", count);
  }
  *list = spw_allocate(1, sizeof **list + (size_t)count * sizeof(int64_t));
  if (*list == NULL) {
    return SPW_ERROR_MEMORY;
  }
  atomic_init(&(*list)->references, 1);
  return SPW_OK;
}

/* Of some consecutive items. If `lowest` is negative, the other members may be wrong. */
typedef struct extent {
  int64_t lowest, highest;
  bool rising;
} extent;

/* Adds the items from `first` to before `end`. SSE2 can subtract 64-bit numbers but not
 * compare them, so the first loop collects the signs of differences, which vectorises. The second
 * seldom runs: unless a list is sorted, few of its chunks hold a new lowest or highest item. */
static extent extend(extent known, const int64_t *items, int64_t first, int64_t end) {
  const uint64_t *bits = (const uint64_t *)items;
  uint64_t negative = 0, outside = 0, rising = UINT64_MAX;
  for (int64_t i = first; i < end; i++) {
    negative |= bits[i];
    outside |= (bits[i] - (uint64_t)known.lowest) | ((uint64_t)known.highest - bits[i]);
    rising &= bits[i - 1] - bits[i];
  }
  known.rising &= (rising & ~negative) >> 63;
  if (known.rising) {
    known.highest = items[end - 1];
  } else if ((outside | negative) >> 63 != 0) {
    for (int64_t i = first; i < end; i++) {
      known.lowest = spw_min(known.lowest, items[i]);
      known.highest = spw_max(known.highest, items[i]);
    }
  }
  return known;
}

enum { MOST_SHARES = 16 };

int spw_list_team(const spw_context *helpers, int64_t count) {
  enum { ITEMS_PER_MERGED_ENTRY = 4 };
  return helpers != NULL
             ? (int)spw_min(spw_context_team(helpers, count / ITEMS_PER_MERGED_ENTRY), MOST_SHARES)
             : 1;
}

/* `work` cannot fail, and nothing interrupts it. */
static void for_each_share(int shares, spw_status (*work)(void *shared, int64_t share),
                           void *shared) {
  (void)(shares > 1 ? spw_team_for_each(NULL, shares, shares, work, shared) : work(shared, 0));
}

typedef struct measuring {
  spw_item_list *list;
  const int64_t *given; /* the list's own items, or those to copy there while they are in cache */
  int64_t count;
  int shares;
  extent found[MOST_SHARES];
} measuring;

/* Neighbouring shares have one item in common, so that all rise only if the list does. */
static spw_status measure_share(void *shared, int64_t share) {
  enum { CHUNK = 512 };
  measuring *task = shared;
  const int64_t *given = task->given, start = (task->count - 1) * share / task->shares;
  const int64_t stop = (task->count - 1) * (share + 1) / task->shares + 1;
  extent known = {given[start], given[start], true};
  for (int64_t first = start + 1; first < stop; first += CHUNK) {
    const int64_t end = spw_min(first + CHUNK, stop);
    known = extend(known, given, first, end);
    if (given != task->list->items) {
      memcpy(task->list->items + first, given + first, (size_t)(end - first) * sizeof *given);
    }
  }
  task->found[share] = known;
  return SPW_OK;
}

void spw_list_measure(const spw_context *helpers, spw_item_list *list, const int64_t *given,
                      int64_t count) {
  measuring task = {list, given, count, .shares = spw_list_team(helpers, count)};
  for_each_share(task.shares, measure_share, &task);
  list->lowest = list->highest = list->items[0] = given[0];
  list->rising = true;
  for (const extent *own = task.found; own < task.found + task.shares; own++) {
    list->lowest = spw_min(list->lowest, own->lowest);
    list->highest = spw_max(list->highest, own->highest);
    list->rising &= own->rising;
  }
}

/* Threads count the true cells in their shares of a mask, and then list them. */
typedef struct mask_listing {
  const uint8_t *selected;
  int64_t size, *items;
  int shares;
  int64_t starts[MOST_SHARES + 1]; /* of each share's items */
} mask_listing;

static spw_status count_share(void *shared, int64_t share) {
  mask_listing *task = shared;
  const int64_t end = task->size * (share + 1) / task->shares;
  int64_t count = 0;
  for (int64_t cell = task->size * share / task->shares; cell < end; cell++) {
    count += task->selected[cell] != 0;
  }
  task->starts[share + 1] = count;
  return SPW_OK;
}

static spw_status list_share(void *shared, int64_t share) {
  const mask_listing *task = shared;
  const uint8_t *selected = task->selected;
  int64_t *next = task->items + task->starts[share], *end = task->items + task->starts[share + 1];
  for (int64_t cell = task->size * share / task->shares; next < end; cell++) {
    *next = cell;
    next += selected[cell] != 0;
  }
  return SPW_OK;
}

spw_status spw_list_of_mask(const spw_context *helpers, const uint8_t *selected, int64_t size,
                            spw_item_list **list, int64_t *count) {
  mask_listing task = {selected, size, .shares = spw_list_team(helpers, size)};
  for_each_share(task.shares, count_share, &task);
  for (int share = 0; share < task.shares; share++) {
    task.starts[share + 1] += task.starts[share];
  }
  *count = task.starts[task.shares];
  SPW_TRY(spw_list_allocate(*count, list));
  task.items = (*list)->items;
  for_each_share(task.shares, list_share, &task);
  if (*count > 0) {
    (*list)->lowest = task.items[0];
    (*list)->highest = task.items[*count - 1];
    (*list)->rising = true;
  }
  return SPW_OK;
}
