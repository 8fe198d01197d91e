#include "windowing/cpu/partition/partition.h"

#include "formats/borrow.h"
#include "src/arithmetic.h"
#include "src/memory.h"
#include "windowing/cpu/partition/estimate.h"
#include "windowing/cpu/select/alike.h"

#include <math.h>

/* Narrow keys are faster as long as they leave a block this fraction of its work. */
enum { SMALLEST_BLOCK_FRACTION = 16 };

/* A worker waits for the count of the block before its own, so blocks should take equal times. One
 * that is far from its share of the work is cut again, this often at most. */
enum { RETRIES = 3 };

static spw_status append(spw_partition *partition, spw_span lines, spw_span places) {
  if (partition->count == partition->capacity) {
    spw_block *grown = spw_reallocate(partition->blocks, 2 * partition->capacity, sizeof *grown);
    if (grown == NULL) {
      return SPW_ERROR_MEMORY;
    }
    partition->blocks = grown;
    partition->capacity *= 2;
  }
  partition->blocks[partition->count++] = (spw_block){lines, places};
  return SPW_OK;
}

/* The place of the operand's entry that follows its first `quota` among these places of the line,
 * or the end of `places` if it has no more than that. Negative if the line is out of order. */
static int64_t place_after(const spw_pass *pass, const spw_operand *operand, int64_t line,
                           spw_span places, int64_t quota) {
  const spw_axis *inner = &operand->inner;
  const spw_span indices = spw_index_span(operand, places);
  const spw_span rest = spw_locate_line(pass->context, operand, line, indices);
  if (spw_span_length(rest) <= quota) {
    return places.end;
  }
  const int64_t index = spw_index_at(&operand->storage->layout,
                                     inner->step > 0 ? rest.first + quota : rest.end - 1 - quota);
  if (index < indices.first + (inner->step > 0) || index >= indices.end - (inner->step < 0)) {
    return -1;
  }
  if (operand->fields != NULL) {
    return spw_min(spw_fields_place_from(operand->fields, index, &(bool){false}), places.end);
  }
  if (inner->list != NULL) {
    return spw_lower_bound(inner->list->items, 64, places.first, places.end, index);
  }
  return (index - inner->start) / inner->step; // NOLINT(*DivideZero): no slice has a step of 0
}

static bool lines_can_be_cut(const spw_program *program) {
  bool monotone = true;
  for (int k = 0; k < spw_merged_count(program); k++) {
    monotone &= spw_axis_is_monotone(&program->operands[k].inner);
  }
  return monotone;
}

static spw_status cut_line(const spw_pass *pass, int64_t line, spw_partition *partition) {
  const spw_program *program = pass->program;
  const int64_t quota = spw_divide_up(2 * pass->context->block_entries, spw_merged_count(program));
  spw_span rest = {0, program->result.width};
  while (rest.first < rest.end) {
    int64_t end = rest.end;
    for (int k = 0; k < spw_merged_count(program); k++) {
      end = spw_min(end, place_after(pass, &program->operands[k], line, rest, quota));
    }
    if (end < 0) {
      return spw_fail_changed_pattern();
    }
    end = spw_max(end, rest.first + 1);
    SPW_TRY(append(partition, (spw_span){line, line + 1}, (spw_span){rest.first, end}));
    rest.first = end;
  }
  return SPW_OK;
}

/* Each block guesses its line count from the block before, and shrinks until its work fits. */
static spw_status cut_lines(const spw_pass *pass, const spw_estimate *estimate, double target,
                            double guess, spw_partition *partition) {
  const spw_program *program = pass->program;
  const int64_t line_count = program->result.lines;
  const spw_span all_places = {0, program->result.width};
  for (int64_t first = 0, retries = RETRIES; first < line_count;) {
    const int64_t most = spw_min(line_count - first, pass->most_lines);
    const int64_t count = (double)most < 1.25 * guess ? most : spw_max((int64_t)(guess + 0.5), 1);
    const spw_span lines = {first, first + count};
    double entries = 0;
    const double work = spw_estimate_lines(estimate, pass, lines, &entries);
    guess = (double)count * (4 * work > target ? target / work : 4);
    const bool is_uneven = work > 1.25 * target || (work < 0.75 * target && count < most);
    if ((work > 2 * target && count > 1) || (is_uneven && retries-- > 0)) {
      continue;
    }
    retries = RETRIES;
    SPW_TRY(work > 3 * target && !pass->keeps_lines_whole && lines_can_be_cut(program)
                ? cut_line(pass, first, partition)
                : append(partition, lines, all_places));
    partition->work += work;
    partition->entries += entries;
    first = lines.end;
  }
  return SPW_OK;
}

/* A block must fit in the cache. Deferred values need room there too, and a streamed pass with no
 * keys and no gathered values needs less. */
static double block_scale(const spw_pass *pass, bool merges) {
  const spw_program *program = pass->program;
  if (pass->defers_stores) {
    return spw_pass_is_one_pair(pass) ? 1 : 0.625;
  }
  return pass->streams && !merges && program->gathered_count == 0 &&
                 spw_keeps_indices(program->operands)
             ? 2
             : 1;
}

spw_status spw_partition_create(spw_pass *pass, spw_partition *partition) {
  const spw_context *context = pass->context;
  *partition = (spw_partition){0};
  SPW_TRY(spw_pass_invert_lists(pass));
  spw_estimate estimate;
  spw_estimate_work(pass, &estimate);

  const int team = pass->reduces ? 1 : spw_context_team(context, (int64_t)estimate.work);
  const int64_t entry_bytes =
      (int64_t)(spw_type_size(pass->program->result.type) + sizeof(int32_t));
  const int64_t bytes = 2 * (int64_t)estimate.work * entry_bytes;
  const bool merges = spw_merged_count(pass->program) > 1 && !spw_operands_seem_alike(pass);
  pass->defers_stores = !pass->reduces && merges && spw_is_worth_deferring(context, bytes, team);
  pass->streams =
      merges || pass->reduces ? pass->defers_stores : spw_exceeds_cache(context, bytes, team);

  /* The same number of blocks for each thread, which matters when there are few. */
  const double usual_work = (double)context->block_entries * block_scale(pass, merges);
  const double block_count = team * ceil(estimate.work / (usual_work * team));
  const double lines = (double)pass->program->result.lines / block_count;
  *partition = (spw_partition){.capacity = (int64_t)(1.25 * block_count) + 4};
  partition->blocks = spw_allocate(partition->capacity, sizeof *partition->blocks);
  if (partition->blocks == NULL) {
    return SPW_ERROR_MEMORY;
  }
  spw_pass_choose_keys(pass, spw_divide_up((int64_t)lines, SMALLEST_BLOCK_FRACTION));
  const double target = fmax(estimate.work / block_count, (double)context->block_entries / 8);
  SPW_TRY(cut_lines(pass, &estimate, target, lines, partition));
  partition->team =
      (int)spw_min(spw_context_team(context, (int64_t)partition->work), partition->count);
  return SPW_OK;
}
