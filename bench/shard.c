#include "bench/shard.h"

#include "src/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHARDS = 1000000 };

/* The number that `text` holds up to the character `end`, or -1. */
static long number_before(const char *text, char end) {
  char *rest = NULL;
  const long number = strtol(text, &rest, 10);
  return rest == text || *rest != end || number > MOST_SHARDS ? -1 : number;
}

static long variable(const char *name, long if_unset) {
  const char *text = getenv(name);
  return text != NULL ? number_before(text, '\0') : if_unset;
}

/* The ranks of mpirun, or else the tasks of srun, within each job of a Slurm array. */
static spw_status ask_launcher(long *number, long *count) {
  const bool is_mpi = getenv("OMPI_COMM_WORLD_RANK") != NULL;
  if (!is_mpi && getenv("SLURM_PROCID") == NULL && getenv("SLURM_ARRAY_TASK_ID") == NULL) {
    return SPW_FAIL(SPW_ERROR_ARGUMENT, "--shard auto finds neither Open MPI nor Slurm; run it "
                                        "under mpirun, srun or a job array, or give K/N");
  }
  const long rank = variable(is_mpi ? "OMPI_COMM_WORLD_RANK" : "SLURM_PROCID", 0);
  const long ranks = is_mpi ? variable("OMPI_COMM_WORLD_SIZE", 1)
                            : variable("SLURM_STEP_NUM_TASKS", variable("SLURM_NTASKS", 1));
  const long step = variable("SLURM_ARRAY_TASK_STEP", 1);
  const long job = (variable("SLURM_ARRAY_TASK_ID", 0) - variable("SLURM_ARRAY_TASK_MIN", 0)) /
                   (step > 0 ? step : 1);
  const long jobs = variable("SLURM_ARRAY_TASK_COUNT", 1);
  if (rank < 0 || rank >= ranks || job < 0 || job >= jobs || jobs * ranks > MOST_SHARDS) {
    return SPW_FAIL(SPW_ERROR_ARGUMENT,
                    "--shard auto cannot use rank %ld of %ld in job %ld of %ld; give K/N instead",
                    rank, ranks, job, jobs);
  }
  *number = job * ranks + rank + 1;
  *count = jobs * ranks;
  return SPW_OK;
}

spw_status bench_shard_parse(const char *text, bench_shard *shard) {
  long number = 1, count = 1;
  const bool is_auto = text != NULL && strcmp(text, "auto") == 0;
  if (is_auto) {
    SPW_TRY(ask_launcher(&number, &count));
  } else if (text != NULL) {
    number = number_before(text, '/');
    count = number > 0 ? number_before(strchr(text, '/') + 1, '\0') : -1;
    if (number < 1 || number > count) {
      return SPW_FAIL(SPW_ERROR_ARGUMENT, "--shard takes K/N with K from 1 to N, or auto, not '%s'",
                      text);
    }
  }
  *shard = (bench_shard){(int)number, (int)count, is_auto};
  return SPW_OK;
}

const char *bench_shard_path(bench_shard shard, const char *path, char buffer[PATH_MAX]) {
  if (path == NULL || !shard.from_launcher || strcmp(path, "-") == 0) {
    return path;
  }
  const char *dot = strrchr(basename(path), '.');
  const char *ending = dot != NULL ? dot : path + strlen(path);
  (void)snprintf(buffer, PATH_MAX, "%.*s.%dof%d%s", (int)(ending - path), path, shard.number,
                 shard.count, ending);
  return buffer;
}
