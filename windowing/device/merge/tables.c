#include "windowing/device/merge/tables.h"

#include "src/context.h"
#include "src/memory.h"
#include "src/status.h"
#include "windowing/device/arrays.h"
#include "windowing/expr/inverse.h"
#include "windowing/expr/item_list.h"

#include <string.h>

extern const char spw_tables_cl[];

enum { WORD = sizeof(int64_t), BUCKET = sizeof(int32_t) };

void spw_tables_start(spw_tables *tables, size_t head_bytes) {
  tables->head = NULL;
  tables->head_words = tables->list_count = 0;
  tables->words = (int64_t)head_bytes / WORD;
}

spw_status spw_tables_append(spw_tables *tables, const void *from, size_t bytes, int64_t *offset) {
  const int64_t words = tables->head_words + (int64_t)bytes / WORD;
  int64_t *head = spw_reallocate(tables->head, words, WORD);
  if (head == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (from != NULL) {
    memcpy(head + tables->head_words, from, bytes);
  }
  *offset = tables->head_words;
  tables->head = head;
  tables->head_words = words;
  return SPW_OK;
}

static int64_t reserve(spw_tables *tables, int64_t bytes) {
  const int64_t offset = tables->words;
  tables->words += spw_divide_up(bytes, WORD);
  return offset;
}

static spw_merge_axis *add_list(spw_tables *tables, const spw_axis *listed, int bits) {
  spw_table_list *own = tables->lists, *end = own + tables->list_count;
  while (own < end && !(own->bits == bits && spw_axis_equal(own->axis, listed))) {
    own++;
  }
  if (own == end) {
    *own = (spw_table_list){
        listed,
        bits,
        {.start = listed->list->lowest, .items = reserve(tables, listed->count * bits / 8)}};
    tables->list_count++;
  }
  return &own->described;
}

int64_t spw_tables_add_items(spw_tables *tables, const spw_axis *listed, int bits) {
  return add_list(tables, listed, bits)->items;
}

spw_merge_axis spw_tables_add_lookup(spw_tables *tables, const spw_axis *listed, int bits) {
  const spw_item_list *list = listed->list;
  spw_merge_axis *described = add_list(tables, listed, bits);
  if (described->bucket_count == 0) {
    described->shift = list->rising ? spw_inverse_shift(listed) : 0;
    described->bucket_count = ((list->highest - list->lowest) >> described->shift) + 1;
    described->buckets =
        reserve(tables, (described->bucket_count + (list->rising ? 1 : listed->count)) * BUCKET);
  }
  return *described;
}

bool spw_tables_can_scatter(const spw_axis *listed) {
  enum { SHORT_SPAN = 1 << 18 }; /* which a GPU clears in the time of a launch */
  return listed->list->highest - listed->list->lowest < SHORT_SPAN ||
         spw_inverse_shift(listed) == 0;
}

static spw_status build_lookup(const spw_table_list *own, spw_buffer *buffer, bool *repeats) {
  const spw_array_kernels kernels = {spw_tables_cl, .source_bits = own->bits};
  const spw_merge_axis *described = &own->described;
  const spw_argument axis = spw_arg_bytes(described, sizeof *described);
  const spw_argument count = spw_arg_long(own->axis->count);
  spw_device *device = buffer->device;
  if (own->axis->list->rising) {
    return SPW_ARRAY_LAUNCH_SHARED(device, &kernels, "find_buckets", described->bucket_count + 1,
                                   spw_arg_buffer(buffer), axis, count);
  }
  spw_buffer *mailbox = NULL;
  int64_t report[SPW_MAILBOX_WORDS];
  SPW_TRY(spw_mailbox_open(device, &mailbox));
  SPW_TRY(spw_buffer_fill(buffer, described->buckets * WORD, described->bucket_count * BUCKET, 0));
  SPW_TRY(SPW_ARRAY_LAUNCH_SHARED(device, &kernels, "scatter_places", own->axis->count,
                                  spw_arg_buffer(buffer), axis, count, spw_arg_buffer(mailbox)));
  SPW_TRY(spw_mailbox_collect(device, report));
  *repeats |= report[0] != 0;
  return SPW_OK;
}

static spw_status upload(const spw_tables *tables, spw_context *context, spw_buffer **buffer,
                         bool *repeats) {
  const spw_table_list *end = tables->lists + tables->list_count;
  SPW_TRY(spw_buffer_allocate(context->device, tables->words, WORD, buffer));
  SPW_TRY(spw_buffer_write(*buffer, 0, tables->head_words * WORD, tables->head));
  for (const spw_table_list *own = tables->lists; own < end; own++) {
    const spw_axis *axis = own->axis;
    const int64_t offset = own->described.items * WORD, *items = axis->list->items;
    const int team = spw_list_team(context, axis->count);
    SPW_TRY(own->bits == 32 ? spw_buffer_upload_narrowed(*buffer, offset, axis->count, items, team)
                            : spw_buffer_upload(*buffer, offset, axis->count * WORD, items, team));
  }
  for (const spw_table_list *own = tables->lists; own < end; own++) {
    SPW_TRY(own->described.bucket_count > 0 ? build_lookup(own, *buffer, repeats) : SPW_OK);
  }
  return SPW_OK;
}

spw_status spw_tables_finish(spw_tables *tables, spw_status status, spw_context *context,
                             spw_buffer **buffer, bool *repeats) {
  if (status == SPW_OK && (tables->head != NULL || tables->list_count > 0)) {
    status = upload(tables, context, buffer, repeats);
  }
  spw_release(tables->head);
  return status;
}
