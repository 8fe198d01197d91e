#include "windowing/host/writer.h"

#include "src/team.h"
#include "windowing/cpu/apply/values.h"
#include "windowing/cpu/pass.h"

void spw_writer_begin(spw_writer *writer, const spw_context *context, int team, spw_type type,
                      const spw_layout *result, int64_t first) {
  writer->result = result;
  writer->streaming = NULL;
  spw_prefetch_clear(&writer->background);
  writer->next = writer->written = first;
  writer->value_size = spw_type_size(type);
  if (result != NULL) {
    const int64_t bytes = result->entries * ((int64_t)writer->value_size + result->index_bits / 8);
    if (spw_exceeds_cache(context, 2 * bytes, team)) {
      writer->streaming = spw_byte_kernels_for(context->isa);
    }
  }
}

/* Writes the elements from `written` up to `next` of one of the result's arrays. */
static void store(spw_writer *writer, void *array, size_t size, const void *from, int64_t first) {
  char *to = (char *)array + (size_t)writer->written * size;
  const char *start = (const char *)from + (size_t)first * size;
  const size_t bytes = (size_t)(writer->next - writer->written) * size;
  if (writer->streaming != NULL) {
    writer->streaming->stream(to, start, bytes, &writer->background);
  } else {
    memcpy(to, start, bytes);
  }
}

static void flush(spw_writer *writer) {
  const spw_layout *result = writer->result;
  const int64_t slot = writer->written % SPW_WRITER_ENTRIES;
  store(writer, result->indices, (size_t)result->index_bits / 8, &writer->indices, slot);
  store(writer, result->values, writer->value_size, writer->values, slot);
  writer->written = writer->next;
}

void spw_writer_end(spw_writer *writer) {
  if (writer->result != NULL) {
    flush(writer);
  }
  if (writer->streaming != NULL) {
    writer->streaming->fence();
  }
}

/* Sources are read from front to back, so what follows a run will be wanted soon. */
static void prefetch_ahead(spw_writer *writer, const spw_layout *from, spw_span run) {
  spw_background *background = &writer->background;
  const int64_t first = run.first + 2 * SPW_WRITER_ENTRIES;
  const int64_t end = spw_min(first + spw_span_length(run), from->entries);
  if (background->present == background->end || spw_prefetch_is_full(background)) {
    spw_prefetch_clear(background);
  }
  spw_prefetch_add(background, from->indices, (size_t)from->index_bits / 8, first, end);
  spw_prefetch_add(background, from->values, writer->value_size, first, end);
}

void spw_writer_append_any(spw_writer *writer, const spw_layout *from, spw_span run,
                           int64_t shift) {
  const spw_layout *result = writer->result;
  if (result == NULL) {
    writer->next += spw_span_length(run);
    return;
  }
  const size_t size = writer->value_size;
  for (int64_t at = run.first, count = 0, unpolled = 0;
       at < run.end && !spw_team_is_stopping_after(&unpolled, count); at += count) {
    const int64_t slot = writer->next % SPW_WRITER_ENTRIES;
    count = spw_min(run.end - at, SPW_WRITER_ENTRIES - slot);
    writer->next += count;
    if (writer->streaming != NULL) {
      prefetch_ahead(writer, from, (spw_span){at, at + count});
    }
    const bool is_whole = count == SPW_WRITER_ENTRIES; /* so nothing waits, and it need not */
    const bool keeps_indices = is_whole && shift == 0 && from->index_bits == result->index_bits;
    if (!keeps_indices) {
      spw_indices_copy(&writer->indices, result->index_bits, slot, from->indices, from->index_bits,
                       at, count, shift);
    }
    if (is_whole) {
      store(writer, result->indices, (size_t)result->index_bits / 8,
            keeps_indices ? from->indices : &writer->indices, keeps_indices ? at : 0);
      store(writer, result->values, size, from->values, at);
      writer->written = writer->next;
      continue;
    }
    memcpy(writer->values + (size_t)slot * size, (const char *)from->values + (size_t)at * size,
           (size_t)count * size);
    if (slot + count == SPW_WRITER_ENTRIES) {
      flush(writer);
    }
  }
}

void spw_writer_append_one(spw_writer *writer, int64_t index, const void *value) {
  const int64_t slot = writer->next++ % SPW_WRITER_ENTRIES;
  if (writer->result != NULL) {
    spw_index_set(&writer->indices, writer->result->index_bits, slot, index);
    SPW_WITH_SIZE(writer->value_size, spw_copy_value,
                  writer->values + (size_t)slot * writer->value_size, value);
    if (slot + 1 == SPW_WRITER_ENTRIES) {
      flush(writer);
    }
  }
}

void spw_writer_append_lines(spw_writer *writer, int64_t to_line, const spw_layout *from,
                             spw_span lines) {
  const spw_span run = {spw_offset_at(from, lines.first), spw_offset_at(from, lines.end)};
  if (writer->result != NULL) {
    spw_indices_copy(writer->result->offsets, writer->result->index_bits, to_line + 1,
                     from->offsets, from->index_bits, lines.first + 1, spw_span_length(lines),
                     writer->next - run.first);
  }
  spw_writer_append_any(writer, from, run, 0);
}
