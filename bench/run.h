/* Measuring a sweep. */
#ifndef SPW_BENCH_RUN_H
#define SPW_BENCH_RUN_H

#include "bench/sweep.h"

enum {
  BENCH_FEWEST_REPETITIONS = 5, /* unless one call outlasts the time limit */
  BENCH_FEWEST_TO_CONVERGE = 10,
  BENCH_MOST_REPETITIONS = 100
};

/* Seconds. A first call may build programs, so a shorter one says nothing of the case. */
enum { BENCH_LONG_FIRST_CALL = 10 };

/* A zero leaves the choice to bench_run_open(). */
typedef struct bench_policy {
  double precision;   /* the half-width of the median's interval to reach, over the median */
  double time_limit;  /* seconds for the repetitions of one case */
  double min_seconds; /* of one repetition */
  int64_t iterations; /* calls in one repetition, in place of `min_seconds` */
  int repetitions;    /* exactly so many, in place of `precision` and `time_limit` */
  double memory;      /* bytes that the cases may hold at once */
} bench_policy;

typedef struct bench_run {
  bench_sweep cases, controls;
  bench_policy policy;

  spw_context *host;                   /* the CPU, with every core */
  spw_context *device;                 /* NULL if no case needs one, or if there is none */
  char no_device[BENCH_TEXT_CAPACITY]; /* why there is none */

  double started, controls_taken; /* by bench_clock() */
  double checking;                /* seconds spent on first visits, before their repetitions */
  int round;
  const bench_record *current;
} bench_run;

/* Seconds from a fixed moment. */
double bench_clock(void);

/* ---- run.c ---------------------------------------------------------------------------------- */

/* Readies a run whose `cases`, `policy` and `host` are set. Having no OpenCL device is an error
 * only if `device` names one. */
spw_status bench_run_open(bench_run *run, const char *device);

/* Called before each repetition. False interrupts the run. */
typedef bool bench_observer(const bench_run *run, void *data);

/* Takes repetitions in rounds until every case has stopped. What fails is in the records. */
void bench_run_measure(bench_run *run, bench_observer *observe, void *data);

/* An estimate. */
double bench_run_seconds_left(const bench_run *run);

/* The `stopped` of a case that has had enough repetitions, or NULL. */
const char *bench_reason_to_stop(const bench_policy *policy, const bench_record *record);

/* Frees all that the run holds, `cases` and `host` too. */
void bench_run_close(bench_run *run);

/* The record of a control such as "copy" if it has a repetition, else NULL. */
const bench_record *bench_run_control(const bench_run *run, const char *name, spw_backend backend);

/* ---- visit.c -------------------------------------------------------------------------------- */

/* Each of these ends the case as skipped or failed if it goes wrong, and then returns false. */

/* Sets the case up. The first time, it also runs it and verifies the result. */
bool bench_visit_begin(bench_run *run, bench_record *record);

/* Warms the case up or evicts the caches, and takes one repetition. */
bool bench_visit_sample(bench_run *run, bench_record *record);

/* Follows every bench_visit_begin(). */
void bench_visit_end(bench_run *run, bench_record *record);

/* Ends a case because of `status` and the library's message, unless it is SPW_OK. */
bool bench_record_check(bench_record *record, spw_status status);

#endif
