#include "windowing/cpu/partition/estimate.h"

#include "src/arithmetic.h"
#include "windowing/cpu/select/list_lookup.h"
#include "windowing/cpu/select/selection.h"

#include <math.h>

enum { FEWEST_SAMPLES = 8, MOST_SAMPLES = 128, LINES_PER_SAMPLE = 64, TRIALS_PER_SAMPLE = 8 };

/* One thread samples while the others wait, so it stops once it has seen this much. */
enum { ENOUGH_SAMPLES = 24, ENOUGH_ENTRIES = 1024 };

/* Room for all entries of a smaller operand costs less than a sample of them. */
enum { FEWEST_ENTRIES_SAMPLED = 512 };

/* A list that repeats an item more often can make a few entries into most of the result. No sample
 * is sure to find those, so what such a list shows is counted. */
enum { MOST_REPEATS_SAMPLED = 8 };

/* What a line costs beside its entries, in merged entries. */
static const double short_line_work = 1, whole_line_work = 3, searched_line_work = 8;

static double smaller(double a, double b) { return a < b ? a : b; }

static double work_of(const spw_context *context, const spw_operand *operand,
                      const spw_shares *shares, double entries, int64_t lines) {
  const bool whole = spw_axis_is_whole(&operand->inner, operand->storage->layout.width);
  const double places = (double)lines * (double)operand->inner.count;
  const bool are_short = spw_has_short_lines(context, operand, entries, lines);
  const double scan =
      are_short ? entries : smaller(entries * shares->scanned, places * SPW_ENTRIES_PER_SEARCH);
  const double shown = smaller(entries * shares->shown, places);
  const double line_work = are_short ? short_line_work
                           : whole   ? whole_line_work
                                     : searched_line_work;
  return (shown > 2 * scan ? shown : scan) + (double)lines * line_work;
}

/* A count from a sample, raised by four of its standard deviations. */
static double at_most(double count) { return count + 4 * sqrt(count) + 8; }

/* Sampled lines are spread by the golden ratio, so that no period in the matrix matches theirs. */
static int64_t sampled_line(int64_t sample, int64_t lines) {
  const double fraction = (double)((uint32_t)(sample + 1) * UINT32_C(2654435769)) * 0x1p-32;
  return spw_min((int64_t)(fraction * (double)lines), lines - 1);
}

typedef struct tally {
  double entries, scanned, trials, hits;
} tally;

/* Strides often match a matrix's structure, so the share that they show is measured, not assumed.
 */
static void try_stride(const spw_operand *operand, spw_span segment, tally *seen) {
  const int64_t trials = spw_min(spw_span_length(segment), TRIALS_PER_SAMPLE);
  for (int64_t k = segment.first; k < segment.first + trials; k++) {
    const int64_t index = spw_index_at(&operand->storage->layout, k);
    seen->hits += (index - operand->inner.start) % operand->inner.step == 0;
  }
  seen->trials += (double)trials;
}

/* The same for fields. An early field changes slowly along a line, so the trials are spread over
 * it. */
static void try_fields(const spw_operand *operand, spw_span segment, tally *seen) {
  const int64_t length = spw_span_length(segment), trials = spw_min(length, TRIALS_PER_SAMPLE);
  for (int64_t trial = 0; trial < trials; trial++) {
    const int64_t entry =
        segment.first +
        (trials == length ? trial : sampled_line((int64_t)seen->trials + trial, length));
    bool is_shown = false;
    (void)spw_fields_place_from(operand->fields, spw_index_at(&operand->storage->layout, entry),
                                &is_shown);
    seen->hits += is_shown;
  }
  seen->trials += (double)trials;
}

static double share_selected(const spw_axis *inner, const tally *seen) {
  if (inner->list == NULL) {
    return seen->trials > 0 ? smaller(at_most(seen->hits) / seen->trials, 1) : 1;
  }
  const double even = 1.25 * (double)inner->count / (double)spw_span_length(spw_axis_span(inner));
  return inner->list->rising ? smaller(2 * even, 1) : even;
}

/* Returns the entries in the operand's lines, estimated unless they are known at once. */
static double sample_operand(const spw_context *context, const spw_operand *operand,
                             spw_shares *shares) {
  const spw_axis *inner = &operand->inner;
  const int64_t lines = operand->outer.count;
  const bool whole =
      spw_axis_is_whole(inner, operand->storage->layout.width) && operand->fields == NULL;
  const bool known = spw_axis_is_gapless(&operand->outer) || lines <= FEWEST_SAMPLES;
  const double total = known ? (double)spw_entries_in_lines(operand, (spw_span){0, lines}) : 0;
  const int64_t samples =
      known && (whole || total <= FEWEST_ENTRIES_SAMPLED)
          ? 0
          : spw_min(lines, spw_clamp(lines / LINES_PER_SAMPLE, FEWEST_SAMPLES, MOST_SAMPLES));
  tally seen = {0};
  int64_t sample = 0;
  for (; sample < samples && (sample < ENOUGH_SAMPLES || seen.scanned < ENOUGH_ENTRIES); sample++) {
    const int64_t line = samples == lines ? sample : sampled_line(sample, lines);
    const spw_span segment = spw_locate_line(context, operand, line, spw_axis_span(inner));
    seen.entries += (double)spw_entries_in_lines(operand, (spw_span){line, line + 1});
    seen.scanned += (double)spw_span_length(segment);
    if (operand->fields != NULL) {
      try_fields(operand, segment, &seen);
    } else if (inner->step != 1) {
      try_stride(operand, segment, &seen);
    }
  }
  const bool informed = seen.entries > 0;
  shares->scanned = informed ? seen.scanned / seen.entries : 1;
  shares->shown = (informed ? smaller(1.02 * at_most(seen.scanned) / seen.entries, 1) : 1) *
                  share_selected(inner, &seen);
  return known ? total : seen.entries / (double)sample * (double)lines;
}

static bool is_counted(const spw_pass *pass, int operand) {
  return pass->lookups != NULL &&
         spw_pass_lookups(pass, operand)->inverse.most_repeats > MOST_REPEATS_SAMPLED;
}

static double count_shown(const spw_pass *pass, int number, spw_span lines) {
  const spw_operand *operand = &pass->program->operands[number];
  const spw_span indices = spw_axis_span(&operand->inner);
  int64_t shown = 0;
  for (int64_t line = lines.first; line < lines.end; line++) {
    shown += spw_list_lookup_count(spw_pass_lookups(pass, number), &operand->storage->layout,
                                   spw_locate_line(pass->context, operand, line, indices));
  }
  return (double)shown;
}

/* The work in some lines of one operand, which hold `stored` entries. Adds those shown to `*shown`.
 */
static double weigh_operand(const spw_pass *pass, int number, spw_shares shares, double stored,
                            spw_span lines, double *shown) {
  if (is_counted(pass, number) && stored > 0) {
    shares.shown = count_shown(pass, number, lines) / stored;
  }
  *shown += stored * shares.shown;
  return work_of(pass->context, &pass->program->operands[number], &shares, stored,
                 spw_span_length(lines));
}

void spw_estimate_work(const spw_pass *pass, spw_estimate *estimate) {
  estimate->work = 0;
  for (int k = 0; k < spw_merged_count(pass->program); k++) {
    const spw_operand *operand = &pass->program->operands[k];
    const double stored = sample_operand(pass->context, operand, &estimate->shares[k]);
    estimate->work += weigh_operand(pass, k, estimate->shares[k], stored,
                                    (spw_span){0, operand->outer.count}, &(double){0});
  }
}

double spw_estimate_lines(const spw_estimate *estimate, const spw_pass *pass, spw_span lines,
                          double *entries) {
  const spw_program *program = pass->program;
  double work = 0;
  double shown = 0;
  for (int k = 0; k < spw_merged_count(program); k++) {
    const double stored = (double)spw_entries_in_lines(&program->operands[k], lines);
    work += weigh_operand(pass, k, estimate->shares[k], stored, lines, &shown);
  }
  *entries += smaller(shown, (double)spw_span_length(lines) * (double)program->result.width);
  return work;
}
