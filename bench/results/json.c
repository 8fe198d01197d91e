/* A run's results in Google Benchmark's schema, with the rounds merged. */
#include "bench/results/results.h"

#include "formats/files/output.h"
#include "src/status.h"

#include <stdlib.h>

static json_t *describe_timing(const bench_record *record, size_t family, const char *run_type,
                               const bench_sample *sample) {
  double per_second = 0;
  const char *unit = bench_shim_time_unit(&per_second);
  json_t *timing = json_pack(
      "{ss sI si ss ss sI si sI sf sf ss}", "name", record->name, "family_index",
      (json_int_t)family, "per_family_instance_index", 0, "run_name", record->name, "run_type",
      run_type, "repetitions", (json_int_t)record->sample_count, "threads", 1, "iterations",
      (json_int_t)sample->timing.iterations, "real_time", sample->timing.real_seconds * per_second,
      "cpu_time", sample->timing.cpu_seconds * per_second, "time_unit", unit);
  if (sample->device_seconds > 0) {
    json_object_set_new(timing, "device_time", json_real(sample->device_seconds * per_second));
  }
  return timing;
}

static void add_repetitions(const bench_record *record, size_t family, json_t *benchmarks) {
  for (size_t i = 0; i < record->sample_count; i++) {
    const bench_sample *sample = &record->samples[i];
    json_t *repetition = describe_timing(record, family, "iteration", sample);
    json_object_update_new(repetition,
                           json_pack("{sI si sf}", "repetition_index", (json_int_t)i, "round",
                                     sample->round, "started_s", sample->started));
    json_array_append_new(benchmarks, repetition);
  }
  const bench_sample median = {
      {(int64_t)record->sample_count, record->host.median, record->cpu_median},
      .device_seconds = record->device_median};
  json_t *aggregate = describe_timing(record, family, "aggregate", &median);
  json_object_update_new(aggregate,
                         json_pack("{ss+ ss ss}", "name", record->name, "_median", "aggregate_name",
                                   "median", "aggregate_unit", "time"));
  json_array_append_new(benchmarks, aggregate);
}

static void add_sweep(const bench_run *run, const bench_sweep *sweep, json_t *cases,
                      json_t *benchmarks) {
  for (size_t i = 0; i < sweep->count; i++) {
    const bench_record *record = sweep->records[i];
    if (record->outcome == BENCH_OK) {
      add_repetitions(record, json_array_size(cases), benchmarks);
    }
    if (record->outcome != BENCH_PENDING) {
      json_array_append_new(cases, bench_describe_case(run, record));
    }
  }
}

json_t *bench_results(const bench_run *run, json_t *context, bool is_complete) {
  json_t *cases = json_array(), *benchmarks = json_array();
  add_sweep(run, &run->cases, cases, benchmarks);
  add_sweep(run, &run->controls, cases, benchmarks);
  json_object_set_new(context, "complete", json_boolean(is_complete));
  return json_pack("{sO so so}", "context", context, "cases", cases, "benchmarks", benchmarks);
}

bool bench_print_json(const json_t *document, FILE *stream) {
  return json_dumpf(document, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(15)) == 0 &&
         fputc('\n', stream) != EOF;
}

static spw_status write_text(const char *text, size_t length, const char *path) {
  if (strcmp(path, "-") == 0) {
    (void)fwrite(text, 1, length, stdout); /* the command checks this stream as it ends */
    return SPW_OK;
  }
  spw_output output;
  SPW_TRY(spw_output_open(path, &output));
  return spw_output_close(&output, spw_output_write(&output, text, length));
}

spw_status bench_write(const json_t *document, bench_printer *print, const char *path) {
  char *text = NULL;
  size_t length = 0;
  FILE *stream = document != NULL ? open_memstream(&text, &length) : NULL;
  const bool is_printed = stream != NULL && print(document, stream);
  const spw_status status = stream != NULL && fclose(stream) == 0 && is_printed
                                ? write_text(text, length, path)
                                : SPW_FAIL(SPW_ERROR_MEMORY, "%s: out of memory", path);
  free(text);
  return status;
}
