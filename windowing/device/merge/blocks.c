#include "windowing/device/merge/blocks.h"

#include "src/status.h"
#include "windowing/device/merge/kernels.h"
#include "windowing/device/merge/windows.h"
#include "windowing/device/scan.h"

#include <math.h>

/* A block between cuts needs room for a few entries of each operand. */
enum { FEWEST_SLOTS_PER_OPERAND = 8 };

/* A cut may fall short by this share of a block, which spares short lines a search. */
enum { TOLERANCES_PER_BLOCK = 32 };

enum { MOST_SPARSE_BLOCKS_PER_UNIT = 40 }; /* see choose_lines() */

static int64_t capacity_of(const spw_merge_pass *pass) {
  return pass->items * pass->parameters.group_size;
}

/* As near to `items` as the kernel's limits and the device's local memory allow. */
static void set_items(spw_merge_pass *pass, int64_t items) {
  enum { SEGMENT_BYTES = 12, PATTERN_BYTES = 152, WORK_ITEM_BYTES = 9, OTHER_BYTES = 128 };
  const int64_t group_size = pass->parameters.group_size;
  const int64_t operands = spw_merged_count(pass->program);
  const int64_t segments = spw_merge_segments(pass);
  const bool keys_may_be_wide = pass->launch.place_bits + spw_bits_below(segments / operands) > 32;
  /* A key and its slot; a head, or the second slot of a pair; and a bit for its mark. A sort adds
   * a bucket. */
  const int64_t slot_bits = (keys_may_be_wide ? 64 : 32) +
                            (pass->how == NULL || operands == 2 ? 32 : 16) + 1 +
                            (pass->sorts ? 32 : 0);
  const int64_t free_bytes = spw_device_traits_of(pass->context->device)->local_bytes -
                             SEGMENT_BYTES * segments - PATTERN_BYTES * operands -
                             (WORK_ITEM_BYTES + spw_merge_ending_bytes(pass)) * group_size -
                             OTHER_BYTES;
  const int64_t most_slots =
      spw_min(8 * free_bytes / slot_bits, (1 << SPW_GROUP_SUM_BITS) / group_size - 2);
  const int64_t most_odd = (most_slots / group_size - 1) | 1;
  pass->items = spw_max(spw_min(items * spw_merge_serial_factor(pass), most_odd),
                        spw_divide_up(FEWEST_SLOTS_PER_OPERAND * operands, group_size));
}

/* Sets `wide_keys`, and returns how many lines a block may then have, up to `wanted`. 32-bit keys
 * are faster, so they are chosen even if that halves the lines. */
static int64_t choose_key_width(spw_merge_pass *pass, int64_t wanted) {
  const int64_t lines = spw_min(wanted, spw_merge_segments(pass) / spw_merged_count(pass->program));
  const int64_t place_bits = pass->launch.place_bits;
  const int64_t narrow_lines = place_bits < 32 ? INT64_C(1) << (32 - place_bits) : 0;
  pass->wide_keys = narrow_lines < spw_max(lines / 2, SPW_MERGE_FEWEST_LINES);
  return spw_min(lines,
                 pass->wide_keys ? INT64_C(1) << spw_min(64 - place_bits, 32) : narrow_lines);
}

/* The mean number of entries to aim for in a block. With random patterns, a few blocks in a million
 * then overflow, even if all operands have the same pattern. */
static double safe_load(const spw_merge_pass *pass) {
  const double deviations = 4.5;
  const double margin = deviations * sqrt(spw_merged_count(pass->program)) / 2;
  const double capacity = (double)capacity_of(pass);
  const double root = sqrt(capacity + margin * margin) - margin;
  return fmax(root * root, capacity / 2);
}

/* Whole lines in a block, or 0 if not even one is likely to fit. */
static int64_t lines_that_fit(const spw_merge_pass *pass) {
  const double repeat_margin = 1.25; /* as repeats make the counts vary more */
  const double lines = (double)pass->launch.lines;
  const double keys =
      fmax(pass->expected_reads, pass->repeats ? repeat_margin * pass->expected_shown[0] : 0);
  return (int64_t)fmin(lines, safe_load(pass) * lines / fmax(keys, 1));
}

/* Small blocks finish sooner, if the device can run them all at once. They also keep more
 * work-items busy if lines are so short that a block runs out of segments first. */
static int64_t choose_items(spw_merge_pass *pass, int64_t units) {
  const spw_merge_parameters *parameters = &pass->parameters;
  const int64_t most_lines = spw_merge_segments(pass) / spw_merged_count(pass->program);
  for (int64_t items = 1; items < parameters->items && parameters->small_tiles > 0;
       items = 2 * items + 1) {
    set_items(pass, items);
    const int64_t lines = lines_that_fit(pass);
    if (lines * units * parameters->small_tiles >= pass->launch.lines || lines >= most_lines) {
      return items;
    }
  }
  return parameters->items;
}

/* The most entries that one line of the result reads, if an operand's lines are known to vary by
 * more than chance. Else 0. */
static int64_t uneven_line_bound(const spw_merge_pass *pass) {
  const double deviations = 6;
  int64_t bound = 0;
  bool uneven = false;
  for (int j = 0; j < spw_merged_count(pass->program); j++) {
    const spw_operand *operand = &pass->program->operands[j];
    const spw_span span = spw_axis_span(&operand->inner);
    if (2 * (span.end - span.first) < operand->storage->layout.width) {
      return 0; /* a line's length is no guide to a narrow window */
    }
    const double mean = spw_operand_entries(operand) / (double)operand->outer.count;
    const int64_t longest = spw_max(operand->storage->longest_line, (int64_t)ceil(mean));
    uneven |= (double)longest > mean + deviations * (sqrt(mean) + 1);
    bound += longest;
  }
  return uneven ? bound : 0;
}

/* Whole lines in a block, or 0 for cuts. If lines are uneven, blocks that are certain to fit are
 * mostly empty. As long as they are few, that is still faster than a wrong guess, and than the
 * launches that place cuts. */
static int64_t choose_lines(spw_merge_pass *pass, int64_t units) {
  const int64_t bound = uneven_line_bound(pass);
  if (bound > 0) {
    set_items(pass, pass->parameters.items);
    const int64_t certain = capacity_of(pass) / bound;
    if (certain * units * MOST_SPARSE_BLOCKS_PER_UNIT >= pass->launch.lines) {
      return certain;
    }
    if (certain < 2) {
      return 0;
    }
  }
  set_items(pass, choose_items(pass, units));
  return lines_that_fit(pass);
}

spw_status spw_merge_choose_blocks(spw_merge_pass *pass) {
  spw_merge_launch *launch = &pass->launch;
  const int64_t units = spw_device_info_of(pass->context->device)->compute_units;
  const int64_t lines = choose_lines(pass, units);
  if (lines == 0) {
    return spw_merge_cut_blocks(pass);
  }
  launch->block_lines = choose_key_width(pass, spw_min(lines, spw_divide_up(launch->lines, units)));
  launch->block_count = spw_divide_up(launch->lines, launch->block_lines);
  return SPW_OK;
}

/* Leaves the running sums of the lines' weights in `starts`. */
static spw_status weigh_lines(const spw_merge_pass *pass, spw_buffer *starts, int64_t *total) {
  const int64_t group_size = pass->parameters.group_size;
  const int64_t work_items = spw_divide_up(pass->launch.lines, spw_merge_serial_factor(pass));
  const spw_argument weights = spw_arg_buffer(starts);
  spw_kernel *kernel = NULL;
  SPW_TRY(spw_merge_cut_kernel(pass, "weigh_lines", &kernel));
  SPW_TRY(spw_merge_enqueue(pass, kernel, spw_grid_for(work_items, group_size), &weights, 1));
  return spw_scan_for_total(starts, 64, pass->launch.lines, total);
}

static void correct_expectation(spw_merge_pass *pass, int64_t reads) {
  for (int j = 0; j < spw_merged_count(pass->program) && pass->expected_reads > 0; j++) {
    pass->expected_shown[j] *= (double)reads / pass->expected_reads;
  }
  pass->expected_reads = (double)reads;
}

/* If the offsets alone give the lines' weights, and the windows read nearly all entries, the count
 * of all entries. That bounds the weight closely enough, and nothing need be weighed. Else -1. */
static int64_t close_bound_on_reads(const spw_merge_pass *pass) {
  const double least_share = 0.875;
  int64_t entries = 0;
  for (int j = 0; j < spw_merged_count(pass->program); j++) {
    const spw_merge_window *window = &pass->windows[j];
    if (!spw_merge_reads_one_run(window)) {
      return -1;
    }
    entries += pass->program->operands[j].storage->layout.entries;
  }
  return pass->expected_reads >= least_share * (double)entries ? entries : -1;
}

/* `starts` is as weight_before() in cuts.cl describes, and the lines weigh at most `weight`. */
static spw_status place_cuts(spw_merge_pass *pass, spw_buffer *starts, int64_t weight) {
  spw_merge_launch *launch = &pass->launch;
  launch->block_count = spw_divide_up(weight, launch->block_weight);

  const size_t cut_size = (size_t)(1 + spw_merged_count(pass->program)) * sizeof(int64_t);
  SPW_TRY(
      spw_buffer_allocate(pass->context->device, launch->block_count + 1, cut_size, &pass->cuts));
  const spw_argument arguments[] = {spw_arg_buffer(starts), spw_arg_buffer(pass->cuts)};
  const spw_grid grid =
      spw_grid_for(launch->block_count + 1, spw_min(pass->parameters.group_size, 32));
  spw_kernel *kernel = NULL;
  SPW_TRY(spw_merge_cut_kernel(pass, "place_cuts", &kernel));
  return spw_merge_enqueue(pass, kernel, grid, arguments, SPW_COUNT_OF(arguments));
}

spw_status spw_merge_cut_blocks(spw_merge_pass *pass) {
  if (pass->sorts) {
    pass->cannot_sort = true;
    return SPW_OK;
  }
  spw_merge_launch *launch = &pass->launch;
  set_items(pass, pass->parameters.items);
  launch->block_lines = 0;
  launch->tolerance =
      spw_max(capacity_of(pass) / TOLERANCES_PER_BLOCK, spw_merged_count(pass->program));
  launch->block_weight = capacity_of(pass) - launch->tolerance;

  /* A line's own weight limits how many whole lines a block holds. Two more may be in it in part.
   */
  const int64_t most_lines = choose_key_width(pass, spw_max(launch->lines, SPW_MERGE_FEWEST_LINES));
  launch->line_weight =
      most_lines >= launch->lines ? 1 : spw_divide_up(launch->block_weight, most_lines - 2);

  const int64_t weight_of_lines = launch->lines * launch->line_weight;
  const int64_t most_reads = close_bound_on_reads(pass);
  if (most_reads >= 0) {
    return place_cuts(pass, NULL, weight_of_lines + most_reads);
  }
  spw_buffer *starts = NULL;
  int64_t weight = 0;
  SPW_TRY(spw_buffer_allocate(pass->context->device, launch->lines + 1, sizeof(int64_t), &starts));
  spw_status status = weigh_lines(pass, starts, &weight);
  if (status == SPW_OK) {
    correct_expectation(pass, weight - weight_of_lines);
    status = place_cuts(pass, starts, weight);
  }
  spw_buffer_release(starts);
  return status;
}
