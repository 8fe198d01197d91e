#include "windowing/device/symmetric.h"

#include "formats/device.h"
#include "src/status.h"
#include "windowing/device/arrays.h"

extern const char spw_symmetric_cl[];

/* Each entry costs a search in a line, so lines must be short. And a wrong guess costs a wait for
 * the device, which is too great a share of a small matrix's time. */
static bool is_worth_trying(const spw_device *device, const spw_layout *source) {
  enum { LONGEST_ON_AVERAGE = 32, FEWEST_ENTRIES_PER_UNIT = 1024 };
  return source->lines == source->width &&
         spw_divide_up(source->entries, LONGEST_ON_AVERAGE) <= source->lines &&
         source->entries > FEWEST_ENTRIES_PER_UNIT * spw_device_info_of(device)->compute_units;
}

static spw_status gather(spw_device *device, const spw_layout *source, const spw_layout *result,
                         spw_buffer *is_declined, bool *must_sort) {
  const spw_array_kernels kernels = {spw_symmetric_cl, spw_type_size(source->type),
                                     source->index_bits, .result_bits = result->index_bits};
  spw_buffer *mailbox = NULL;
  int64_t report[SPW_MAILBOX_WORDS];
  SPW_TRY(spw_mailbox_open(device, &mailbox));
  SPW_TRY(SPW_ARRAY_LAUNCH(device, &kernels, "sample_symmetry", 1, SPW_ARG_COMPRESSED(source),
                           spw_arg_long(source->lines), spw_arg_buffer(is_declined),
                           spw_arg_buffer(mailbox)));
  const bool copies = result->indices != source->indices;
  SPW_TRY(SPW_ARRAY_LAUNCH_OVER(device, &kernels, "gather_opposites", source->entries,
                                SPW_ARG_COMPRESSED(source), spw_arg_long(source->lines),
                                spw_arg_long(source->entries), spw_arg_buffer(is_declined),
                                spw_arg_buffer(copies ? result->offsets : NULL),
                                spw_arg_buffer(copies ? result->indices : NULL),
                                spw_arg_buffer(result->values), spw_arg_buffer(mailbox)));
  SPW_TRY(spw_mailbox_collect(device, report));
  *must_sort = report[0] != 0;
  return SPW_OK;
}

spw_status spw_reorient_symmetric(const spw_storage *source, const spw_layout *layout,
                                  spw_storage **result) {
  spw_device *device = source->device->device;
  *result = NULL;
  if (!is_worth_trying(device, &source->layout)) {
    return SPW_OK;
  }
  spw_storage *made = NULL;
  SPW_TRY(spw_storage_create_like(source, layout, &made));
  made->longest_line = source->longest_line;
  made->sketch = source->sketch;
  spw_buffer *is_declined = NULL;
  bool must_sort = false;
  spw_status status = spw_buffer_allocate(device, 1, sizeof(int32_t), &is_declined);
  if (status == SPW_OK) {
    status = gather(device, &source->layout, &made->layout, is_declined, &must_sort);
  }
  spw_buffer_release(is_declined);
  if (must_sort) {
    spw_storage_release(made);
    return SPW_OK;
  }
  return spw_storage_finish(status, made, result);
}
