#include "formats/files/relay.h"

#include "src/memory.h"
#include "src/status.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

typedef struct race {
  const spw_relay *relay;
  void *job;
  pthread_mutex_t taking, handing_in;
  pthread_cond_t turn_passed;
  int64_t next, turn;
  atomic_bool over;
  spw_status status;
  char message[SPW_MESSAGE_CAPACITY]; /* messages are each thread's own */
} race;

static void await_turn(race *run, int64_t number) {
  pthread_mutex_lock(&run->handing_in);
  while (run->turn != number) {
    pthread_cond_wait(&run->turn_passed, &run->handing_in);
  }
  pthread_mutex_unlock(&run->handing_in);
}

static void pass_turn(race *run, spw_status status) {
  pthread_mutex_lock(&run->handing_in);
  if (status != SPW_OK && run->status == SPW_OK) {
    run->status = status;
    run->over = true;
    (void)snprintf(run->message, sizeof run->message, "%s", spw_error_message());
  }
  run->turn++;
  pthread_cond_broadcast(&run->turn_passed);
  pthread_mutex_unlock(&run->handing_in);
}

/* Returns whether there was a piece. */
static bool run_leg(race *run, void *piece) {
  const spw_relay *relay = run->relay;
  bool taken = false;
  pthread_mutex_lock(&run->taking);
  const int64_t number = run->next++;
  spw_status status = run->over ? SPW_OK : relay->take(run->job, piece, number, &taken);
  taken = taken && status == SPW_OK;
  if (!taken) {
    run->over = true;
  }
  pthread_mutex_unlock(&run->taking);

  if (taken) {
    status = relay->work(run->job, piece);
  }
  await_turn(run, number);
  const bool is_wanted = taken && run->status == SPW_OK;
  if (is_wanted && relay->hand_in != NULL) {
    status = relay->hand_in(run->job, piece, status);
  }
  pass_turn(run, status);
  if (is_wanted && status == SPW_OK && relay->finish != NULL) {
    relay->finish(run->job, piece);
  }
  return taken;
}

spw_status spw_relay_run(const spw_relay *relay, void *job, int threads) {
  enum { CACHE_LINES_APART = 128 };
  const size_t stride = (relay->piece_size / CACHE_LINES_APART + 1) * CACHE_LINES_APART;
  char *pieces = spw_allocate_zeroed(threads, stride);
  if (pieces == NULL) {
    return SPW_ERROR_MEMORY;
  }
  race run = {.relay = relay,
              .job = job,
              .taking = PTHREAD_MUTEX_INITIALIZER,
              .handing_in = PTHREAD_MUTEX_INITIALIZER,
              .turn_passed = PTHREAD_COND_INITIALIZER};
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (int thread = 0; thread < threads; thread++) {
    void *piece = pieces + (size_t)thread * stride;
    while (run_leg(&run, piece)) {
    }
    if (relay->release != NULL) {
      relay->release(piece);
    }
  }
  spw_release(pieces);
  return run.status == SPW_OK ? SPW_OK : SPW_FAIL(run.status, "%s", run.message);
}
