#include "windowing/device/merge/guesses.h"

#include "formats/types.h"
#include "windowing/device/merge/windows.h"

#include <math.h>
#include <string.h>

static bool have_equal_windows(const spw_operand *a, const spw_operand *b) {
  return a->storage->layout.lines == b->storage->layout.lines &&
         spw_axis_equal(&a->outer, &b->outer) && spw_axis_equal(&a->inner, &b->inner) &&
         spw_fields_equal(a->fields, b->fields);
}

static bool is_whole(const spw_operand *operand) {
  const spw_layout *layout = &operand->storage->layout;
  return operand->fields == NULL && operand->aligned_entries == 0 &&
         spw_axis_is_whole(&operand->outer, layout->lines) &&
         spw_axis_is_whole(&operand->inner, layout->width);
}

double spw_merge_skew(const spw_operand *operand) {
  return (double)operand->storage->longest_line * (double)operand->outer.count /
         fmax(spw_operand_entries(operand), 1);
}

void spw_merge_inherit_guesses(const spw_program *program, spw_storage *result) {
  const spw_layout *made = &result->layout;
  const spw_operand *first = &program->operands[0];
  if (made->entries == first->storage->layout.entries && is_whole(first)) {
    result->sketch = first->storage->sketch;
    result->longest_line = first->storage->longest_line;
    return;
  }
  double skew = 0;
  for (int j = 0; j < spw_merged_count(program); j++) {
    skew = fmax(skew, spw_merge_skew(&program->operands[j]));
  }
  result->longest_line = (int64_t)fmin(ceil(skew * (double)made->entries / (double)made->lines),
                                       (double)spw_min(made->width, made->entries));
}

/* ---- Like patterns -------------------------------------------------------------------------- */

static bool may_show_one_pattern(const spw_operand *a, const spw_operand *b) {
  const spw_sketch *own = &a->storage->sketch, *other = &b->storage->sketch;
  return a->storage->layout.entries == b->storage->layout.entries && have_equal_windows(a, b) &&
         (own->size == 0 || other->size == 0 ||
          memcmp(own->bits, other->bits, sizeof own->bits) == 0);
}

bool spw_merge_expects_one_pattern(const spw_program *program) {
  const spw_operand *first = program->operands;
  bool expects = true;
  for (const spw_operand *own = first; own < first + spw_merged_count(program); own++) {
    expects &= is_whole(own) && may_show_one_pattern(first, own) &&
               own->storage->layout.index_bits == first->storage->layout.index_bits;
  }
  return expects;
}

bool spw_merge_can_match(const spw_merge_pass *pass) {
  const spw_program *program = pass->program;
  return program->operand_count == 2 && program->gathered_count == 0 &&
         spw_merge_reads_whole_lines(pass) && !spw_checks_exponent(program) &&
         spw_present_alone(program) == 0 && !spw_merge_expects_one_pattern(program);
}

/* ---- The result's size ---------------------------------------------------------------------- */

static const double SKETCH_ERROR = 0.1; /* three deviations, of the share that does not overlap */

/* How many entries an operand is expected to add to the union of the earlier ones, at most. */
static double expected_addition(const spw_merge_pass *pass, int number) {
  const spw_operand *operands = pass->program->operands;
  const double shown = pass->expected_shown[number];
  double shared = 0;
  for (int j = 0; j < number && shown > SPW_MERGE_SPARE_ENTRIES; j++) {
    if (have_equal_windows(&operands[j], &operands[number])) {
      const double overlap =
          spw_sketch_overlap(&operands[j].storage->sketch, &operands[number].storage->sketch);
      shared = fmax(shared, (overlap - SKETCH_ERROR * (1 - overlap)) *
                                fmin(shown, pass->expected_shown[j]));
    }
  }
  return shown - shared;
}

/* How many entries the last step is expected to be structurally present at, at most. */
static double expected_structure(const spw_merge_pass *pass) {
  double counts[SPW_MAX_STEPS];
  double count = 0;
  for (int number = 0; number < pass->program->step_count; number++) {
    const spw_step *step = &pass->program->steps[number];
    count = step->required != 0 ? INFINITY : 0;
    if (step->kind == SPW_STEP_LOAD) {
      count = step->operand < spw_merged_count(pass->program) ? pass->expected_shown[step->operand]
                                                              : INFINITY;
    }
    for (int i = 0; i < step->argument_count; i++) {
      if (step->required == 0) {
        count += counts[step->arguments[i]];
      } else if ((step->required >> i & 1) != 0) {
        count = fmin(count, counts[step->arguments[i]]);
      }
    }
    counts[number] = count;
  }
  return count;
}

/* For a pair whose lines are even, and whose sketches show no more overlap than chance would give:
 * how many entries are then in both. Else infinity. */
static double expected_by_chance(const spw_merge_pass *pass) {
  if (!pass->matches) { /* there may then be no second operand */
    return INFINITY;
  }
  const double most_skew = 3;
  const spw_operand *a = pass->program->operands, *b = a + 1;
  const double *shown = pass->expected_shown;
  const double cells = (double)pass->launch.lines * (double)pass->launch.width;
  const spw_sketch *own = &a->storage->sketch, *other = &b->storage->sketch;
  const bool seem_independent =
      own->size > 0 && other->size > 0 && have_equal_windows(a, b) &&
      fmax(spw_merge_skew(a), spw_merge_skew(b)) < most_skew &&
      spw_sketch_overlap(own, other) < fmax(shown[0], shown[1]) / cells + SKETCH_ERROR;
  return seem_independent ? shown[0] * shown[1] / cells : INFINITY;
}

/* Small windows vary the most. The margin is still small enough, even after the pool has rounded it
 * up, that the result need not be copied to smaller arrays. */
static int64_t room_for(const spw_merge_pass *pass, double expected) {
  const double margin =
      expected / 64 + fmin(expected / 16, 1 << 16) + fmin(expected + 256, SPW_MERGE_SPARE_ENTRIES);
  const int64_t places = spw_saturating_product(pass->launch.lines, pass->launch.width);
  return spw_min((int64_t)fmin(expected + margin, (double)SPW_MAX_SIDE), places);
}

int64_t spw_merge_guess_room(const spw_merge_pass *pass) {
  double expected = 0;
  for (int j = 0; j < spw_merged_count(pass->program); j++) {
    expected += expected_addition(pass, j);
  }
  if (pass->program->keep != SPW_KEEP_UNION) {
    expected = fmin(expected, fmin(expected_structure(pass), expected_by_chance(pass)));
  }
  return room_for(pass, expected);
}

/* A filter or matching may leave any share of the entries. So may a list, which data often choose:
 * the columns with the most entries, say. Below a certain size, a sample would cost more than it
 * saves. */
int64_t spw_merge_sample_spacing(const spw_merge_pass *pass, bool filters) {
  enum { SAMPLED_BLOCKS = 256, LEAST_SPACING = 4, LEAST_BYTES = 32 << 20 };
  const size_t entry_bytes = sizeof(int32_t) + spw_type_size(pass->program->result.type);
  const int64_t spacing = pass->launch.block_count / SAMPLED_BLOCKS | 1;
  const bool permutes =
      pass->sorts && !pass->repeats && pass->launch.width == pass->windows[0].source_width;
  const bool is_uncertain = filters || pass->matches || (pass->has_lists && !permutes);
  return is_uncertain && spacing >= LEAST_SPACING &&
                 (double)spw_merge_guess_room(pass) * (double)entry_bytes >= LEAST_BYTES
             ? spacing
             : 0;
}

int64_t spw_merge_room_from_sample(const spw_merge_pass *pass, int64_t entries, double scale) {
  const double deviations = 4, unevenness = 1.0 / 64;
  return room_for(
      pass, scale * ((double)entries * (1 + unevenness) + deviations * sqrt((double)entries)));
}

/* ---- Entries that equal the fill ------------------------------------------------------------ */

/* How the patterns of a program's merged operands relate. */
typedef struct likeness {
  bool some_alike, all_alike; /* one operand alone is all alike, and not some */
} likeness;

static likeness compare_patterns(const spw_program *program) {
  likeness found = {.all_alike = true};
  for (int j = 1; j < spw_merged_count(program); j++) {
    for (int earlier = 0; earlier < j; earlier++) {
      const bool is_alike =
          may_show_one_pattern(&program->operands[earlier], &program->operands[j]);
      found.some_alike |= is_alike;
      found.all_alike &= is_alike;
    }
  }
  return found;
}

/* Whether a bound of minimum(), maximum() or clip() is the step's own fill, as in maximum(A, 0). */
static bool is_bounded_by_fill(const spw_program *program, const spw_step *step) {
  bool is_bounded = false;
  for (int i = 0; i < step->argument_count; i++) {
    const spw_step *bound = &program->steps[step->arguments[i]];
    is_bounded |=
        bound->kind == SPW_STEP_SCALAR && spw_values_equal(step->type, &bound->fill, &step->fill);
  }
  return is_bounded;
}

/* A filter that drops nothing costs a little, and a second attempt much more. So the filter is left
 * out only where the fill would be a rare accident: sums, differences of unlike patterns, and
 * products and smooth functions of entries that every operand stores. */
static bool is_likely_to_give_fill(const spw_program *program, const spw_step *step,
                                   likeness patterns) {
  const bool is_rounded = spw_type_kind(step->type) >= SPW_KIND_real;
  if (step->kind != SPW_STEP_APPLY) {
    return step->kind == SPW_STEP_CAST && !is_rounded;
  }
  switch (step->op) {
  case SPW_OP_add:
  case SPW_OP_divide:
  case SPW_OP_absolute:
  case SPW_OP_sqrt:
    return false;
  case SPW_OP_multiply:
    return step->required == 3 && !patterns.all_alike; /* both factors are sparse */
  case SPW_OP_negative:
  case SPW_OP_subtract:
    return patterns.some_alike || !is_rounded;
  case SPW_OP_minimum:
  case SPW_OP_maximum:
  case SPW_OP_fmin:
  case SPW_OP_fmax:
  case SPW_OP_clip:
    return !patterns.all_alike || is_bounded_by_fill(program, step);
  case SPW_OP_where:
  case SPW_OP_floor:
  case SPW_OP_ceil:
  case SPW_OP_trunc:
  case SPW_OP_rint:
  case SPW_OP_floor_divide:
  case SPW_OP_remainder:
  case SPW_OP_fmod:
  case SPW_OP_heaviside:
  case SPW_OP_real:
  case SPW_OP_imag:
    return true;
  default:
    return !patterns.all_alike || !is_rounded;
  }
}

bool spw_merge_expects_drops(const spw_program *program, bool matches) {
  const likeness patterns = matches ? (likeness){true, true} : compare_patterns(program);
  bool expects = program->step_count == 1; /* a plain copy asks for drops only to remove zeros */
  for (int number = 0; number < program->step_count; number++) {
    expects |= is_likely_to_give_fill(program, &program->steps[number], patterns);
  }
  return expects;
}
