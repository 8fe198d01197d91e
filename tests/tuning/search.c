/* The search, on a made-up device whose times come from a formula. */
#include "bench/tuner/search.h"
#include "src/status.h"
#include "tests/support/support.h"

#include <math.h>

typedef struct fake_device {
  spw_transpose_parameters selected;
  double slope, noise;
  int candidates_left;
  bool nothing_builds;
  int wrong_work, wrong_input; /* that work per item gives a wrong result for that input */
  test_random random;
} fake_device;

static spw_status select_fake(void *state, const spw_parameters *parameters) {
  fake_device *device = state;
  device->selected = parameters->transpose;
  return device->nothing_builds || device->selected.group_side == 64
             ? SPW_FAIL(SPW_ERROR_DEVICE, "it does not build")
             : SPW_OK;
}

static spw_status verify_fake(void *state, int input) {
  const fake_device *device = state;
  return device->selected.work_per_item == device->wrong_work && input == device->wrong_input
             ? SPW_FAIL(SPW_ERROR_DATA, "it is wrong")
             : SPW_OK;
}

/* The least is at a side of 64, which does not build, and 8 for each item, padded and shuffled. */
static spw_status time_fake(void *state, int input, double *seconds) {
  fake_device *device = state;
  const spw_transpose_parameters p = device->selected;
  const double distance =
      log2(64.0 / p.group_side) + fabs(log2(p.work_per_item / 7.0)) + !p.padding + !p.shuffle;
  const double noise = device->noise * (double)test_below(&device->random, 1000) / 1000;
  *seconds = (input + 1) * (1 + device->slope * distance + noise);
  return SPW_OK;
}

static void ignore(void *state, const spw_parameters *parameters, double seconds) {
  (void)state, (void)parameters, (void)seconds;
}

static bool count_down(void *state) { return --((fake_device *)state)->candidates_left > 0; }

static spw_status search(fake_device device, spw_transpose_parameters current,
                         tuner_outcome *outcome) {
  const tuner_probe probe = {&device, 3, select_fake, verify_fake, time_fake, ignore, count_down};
  spw_parameters start = {0};
  start.transpose = current;
  return tuner_search(SPW_TUNED_transpose, &start, &probe, outcome);
}

static void assert_best(const tuner_outcome *outcome, const char *expected) {
  char text[SPW_PARAMETERS_TEXT_CAPACITY];
  spw_parameters_describe(SPW_TUNED_transpose, &outcome->best.parameters, text);
  cr_assert_str_eq(text, expected);
  cr_assert(outcome->is_improved);
}

static const spw_transpose_parameters poor = {4, 1, 0, 0};

Test(search, tries_everything_given_time) {
  tuner_outcome outcome;
  ASSERT_OK(search((fake_device){.slope = 1, .candidates_left = 999}, poor, &outcome));
  assert_best(&outcome, "group_side=32 work_per_item=8 padding=1 shuffle=1");
  cr_assert(outcome.tried == 100 && outcome.rejected == 20);
}

Test(search, climbs_to_the_best_within_a_short_budget) {
  tuner_outcome outcome;
  ASSERT_OK(search((fake_device){.slope = 1, .candidates_left = 25}, poor, &outcome));
  assert_best(&outcome, "group_side=32 work_per_item=8 padding=1 shuffle=1");
  cr_assert_eq(outcome.tried, 25);
}

Test(search, rejects_a_fast_candidate_that_is_wrong_on_any_input) {
  for (int input = 0; input < 3; input++) {
    const fake_device device = {
        .slope = 1, .candidates_left = 999, .wrong_work = 8, .wrong_input = input};
    tuner_outcome outcome;
    ASSERT_OK(search(device, poor, &outcome));
    assert_best(&outcome, "group_side=32 work_per_item=4 padding=1 shuffle=1");
  }
}

Test(search, keeps_the_current_entry_against_mere_noise) {
  int replaced = 0;
  for (uint64_t seed = 0; seed < 100; seed++) {
    tuner_outcome outcome;
    ASSERT_OK(search((fake_device){.noise = 0.5, .candidates_left = 50, .random = {seed}}, poor,
                     &outcome));
    replaced += outcome.is_improved;
  }
  cr_assert_leq(replaced, 6); /* four rivals, each with a chance of 0.6% */
}

Test(search, replaces_a_current_entry_that_is_fast_but_wrong) {
  tuner_outcome outcome;
  ASSERT_OK(search((fake_device){.slope = 1, .candidates_left = 1, .wrong_work = 8},
                   (spw_transpose_parameters){32, 8, 1, 1}, &outcome));
  cr_assert(outcome.is_improved && !outcome.current.is_valid && outcome.best.is_valid);
}

Test(search, fails_if_nothing_works) {
  tuner_outcome outcome;
  ASSERT_FAILS(search((fake_device){.nothing_builds = true, .candidates_left = 9}, poor, &outcome),
               SPW_ERROR_DEVICE, "no candidate for transpose works: it does not build");
}
