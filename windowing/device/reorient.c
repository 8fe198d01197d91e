#include "windowing/device/reorient.h"

#include "formats/device.h"
#include "src/status.h"
#include "windowing/device/arrays.h"
#include "windowing/device/scan.h"
#include "windowing/device/symmetric.h"

extern const char spw_reorient_cl[];

enum {
  SERIAL_DIGIT_BITS = 8,
  /* Larger blocks write longer runs, but leave compute units idle unless there are many entries. */
  LARGE_BLOCK_LOCAL_BYTES = 48 << 10,
  LARGE_BLOCK_ENTRIES_PER_UNIT = 8192,
};

/* Entries as three arrays. */
typedef struct coordinates {
  spw_buffer *indices, *lines, *values;
} coordinates;

typedef struct radix_sort {
  spw_device *device;
  spw_array_kernels kernels;
  const spw_layout *source;
  int rounds, digit_bits;
  int64_t blocks;
  spw_buffer *counts;
  coordinates ends[2]; /* rounds alternate, and finish in the first: the result's own arrays */
} radix_sort;

static radix_sort plan_sort(spw_device *device, const spw_layout *source,
                            const spw_layout *result) {
  radix_sort sort = {
      .device = device,
      .kernels = {spw_reorient_cl, spw_type_size(source->type), source->index_bits,
                  .result_bits = result->index_bits},
      .source = source,
      .ends = {{NULL, result->indices, result->values}},
  };
  sort.kernels.doubles_items =
      spw_device_traits_of(device)->local_bytes >= LARGE_BLOCK_LOCAL_BYTES &&
      source->entries >= LARGE_BLOCK_ENTRIES_PER_UNIT * spw_device_info_of(device)->compute_units;
  const int64_t group_size = spw_plain_group_size(device);
  const int bits = spw_bits_below(spw_max(source->width, 2));
  const int most_digit_bits = group_size > 1 ? spw_bits_below(group_size) : SERIAL_DIGIT_BITS;
  sort.rounds = (int)spw_divide_up(bits, most_digit_bits);
  sort.digit_bits = (int)spw_divide_up(bits, sort.rounds);
  sort.blocks = spw_divide_up(source->entries, group_size * spw_array_items(device, &sort.kernels));
  return sort;
}

static spw_status allocate(radix_sort *sort) {
  const int64_t entries = sort->source->entries;
  const size_t index_size = (size_t)sort->kernels.source_bits / 8;
  const size_t line_size = (size_t)sort->kernels.result_bits / 8;
  SPW_TRY(spw_buffer_allocate(sort->device, (sort->blocks << sort->digit_bits) + 1, line_size,
                              &sort->counts));
  SPW_TRY(spw_buffer_allocate(sort->device, entries, index_size, &sort->ends[0].indices));
  if (sort->rounds == 1) {
    return SPW_OK;
  }
  coordinates *spare = &sort->ends[1];
  SPW_TRY(spw_buffer_allocate(sort->device, entries, index_size, &spare->indices));
  SPW_TRY(spw_buffer_allocate(sort->device, entries, line_size, &spare->lines));
  return spw_buffer_allocate(sort->device, entries, sort->kernels.value_size, &spare->values);
}

static spw_status sort_by_digit(const radix_sort *sort, int round, const coordinates *from,
                                const coordinates *to) {
  const int64_t entries = sort->source->entries;
  const spw_argument shift = spw_arg_int(round * sort->digit_bits);
  const spw_argument digits = spw_arg_int(1 << sort->digit_bits);
  SPW_TRY(SPW_ARRAY_LAUNCH_OVER(sort->device, &sort->kernels, "count_digits", entries,
                                spw_arg_buffer(from->indices), spw_arg_long(entries), shift, digits,
                                spw_arg_buffer(sort->counts)));
  SPW_TRY(
      spw_scan(sort->counts, sort->kernels.result_bits, sort->blocks << sort->digit_bits, NULL));
  return SPW_ARRAY_LAUNCH_OVER(sort->device, &sort->kernels, "move_entries", entries,
                               spw_arg_buffer(sort->source->offsets), spw_arg_buffer(from->indices),
                               spw_arg_buffer(from->values), spw_arg_buffer(from->lines),
                               spw_arg_long(sort->source->lines), spw_arg_long(entries), shift,
                               digits, spw_arg_buffer(sort->counts), spw_arg_buffer(to->indices),
                               spw_arg_buffer(to->lines), spw_arg_buffer(to->values));
}

static spw_status enqueue_sort(radix_sort *sort, spw_buffer *lines, int shift,
                               const spw_layout *result) {
  SPW_TRY(allocate(sort));
  coordinates from = {sort->source->indices, lines, sort->source->values};
  for (int round = 0; round < sort->rounds && result->entries > 0; round++) {
    const coordinates *to = &sort->ends[(sort->rounds - 1 - round) % 2];
    SPW_TRY(sort_by_digit(sort, round, &from, to));
    from = *to;
  }
  return SPW_ARRAY_LAUNCH_SHARED(sort->device, &sort->kernels, "find_offsets", result->lines + 1,
                                 spw_arg_buffer(from.indices), spw_arg_long(result->entries),
                                 spw_arg_long(result->lines), spw_arg_int(shift),
                                 spw_arg_buffer(result->offsets));
}

spw_status spw_sort_into_lines(spw_device *device, const spw_layout *source, spw_buffer *lines,
                               int shift, const spw_layout *result) {
  radix_sort sort = plan_sort(device, source, result);
  const spw_status status = enqueue_sort(&sort, lines, shift, result);
  spw_buffer_release(sort.counts);
  spw_buffer_release(sort.ends[0].indices);
  spw_buffer_release(sort.ends[1].indices);
  spw_buffer_release(sort.ends[1].lines);
  spw_buffer_release(sort.ends[1].values);
  return status;
}

spw_status spw_device_reorient(spw_context *context, const spw_storage *source,
                               spw_storage **result) {
  const spw_layout layout =
      spw_layout_as(&source->layout, spw_format_transposed(source->layout.format));
  spw_storage *reoriented = NULL;
  SPW_TRY(spw_reorient_symmetric(source, &layout, &reoriented));
  if (reoriented != NULL) {
    *result = reoriented;
    return SPW_OK;
  }
  SPW_TRY(spw_storage_create_resident(context, &layout, &reoriented));
  const spw_status status =
      spw_sort_into_lines(context->device, &source->layout, NULL, 0, &reoriented->layout);
  return spw_finish_on_device(context->device, status, reoriented, result);
}
