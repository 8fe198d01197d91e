/* CSR to CSC and back. turn.cl has the method. */
#include "formats/device.h"
#include "src/status.h"
#include "windowing/opencl/arrays.h"
#include "windowing/opencl/engine.h"
#include "windowing/opencl/scan.h"

extern const char spw_turn_cl[];

enum {
  SERIAL_DIGIT_BITS = 8,
  /* Longer tiles write longer pieces, but leave units idle unless there are enough entries. */
  LONG_RUN_LOCAL_BYTES = 48 << 10,
  LONG_RUN_ENTRIES_PER_UNIT = 8192,
};

/* Entries as three arrays. */
typedef struct coordinates {
  spw_cl_buffer *indices, *lines, *values;
} coordinates;

typedef struct sort {
  spw_cl *cl;
  spw_cl_variant variant;
  const spw_arrays *source;
  int passes, digit_bits;
  int64_t tiles;
  spw_cl_buffer *counts;
  coordinates ends[2]; /* passes alternate, and finish in the first: the result's own arrays */
} sort;

static sort plan_sort(spw_cl *cl, const spw_arrays *source, const spw_arrays *result) {
  sort job = {
      .cl = cl,
      .variant = {spw_turn_cl, spw_type_size(source->type), source->index_bits,
                  .result_bits = result->index_bits},
      .source = source,
      .ends = {{NULL, result->indices, result->values}},
  };
  job.variant.has_long_runs =
      spw_cl_traits_of(cl)->local_bytes >= LONG_RUN_LOCAL_BYTES &&
      source->entries >= LONG_RUN_ENTRIES_PER_UNIT * spw_cl_info(cl)->compute_units;
  const int64_t group_size = spw_cl_group_size(cl);
  const int bits = spw_bits_below(spw_max(spw_inner_size(source), 2));
  const int most_digit_bits = group_size > 1 ? spw_bits_below(group_size) : SERIAL_DIGIT_BITS;
  job.passes = (int)spw_divide_up(bits, most_digit_bits);
  job.digit_bits = (int)spw_divide_up(bits, job.passes);
  job.tiles = spw_divide_up(source->entries, group_size * spw_cl_run_length(cl, &job.variant));
  return job;
}

static spw_status allocate(sort *job) {
  const int64_t entries = job->source->entries;
  const size_t index_size = (size_t)job->variant.source_bits / 8;
  const size_t line_size = (size_t)job->variant.result_bits / 8;
  SPW_TRY(spw_cl_allocate(job->cl, (job->tiles << job->digit_bits) + 1, line_size, &job->counts));
  SPW_TRY(spw_cl_allocate(job->cl, entries, index_size, &job->ends[0].indices));
  if (job->passes == 1) {
    return SPW_OK;
  }
  coordinates *spare = &job->ends[1];
  SPW_TRY(spw_cl_allocate(job->cl, entries, index_size, &spare->indices));
  SPW_TRY(spw_cl_allocate(job->cl, entries, line_size, &spare->lines));
  return spw_cl_allocate(job->cl, entries, job->variant.value_size, &spare->values);
}

static spw_status sort_by_digit(const sort *job, int pass, const coordinates *from,
                                const coordinates *to) {
  const int64_t entries = job->source->entries;
  const spw_cl_argument shift = spw_cl_int(pass * job->digit_bits);
  const spw_cl_argument digits = spw_cl_int(1 << job->digit_bits);
  SPW_TRY(SPW_CL_WALK(job->cl, &job->variant, "count_digits", entries,
                      spw_cl_pointer(from->indices), spw_cl_long(entries), shift, digits,
                      spw_cl_pointer(job->counts)));
  SPW_TRY(spw_cl_scan(job->counts, job->variant.result_bits, job->tiles << job->digit_bits, NULL));
  return SPW_CL_WALK(job->cl, &job->variant, "move_entries", entries,
                     spw_cl_pointer(job->source->offsets), spw_cl_pointer(from->indices),
                     spw_cl_pointer(from->values), spw_cl_pointer(from->lines),
                     spw_cl_long(spw_outer_size(job->source)), spw_cl_long(entries), shift, digits,
                     spw_cl_pointer(job->counts), spw_cl_pointer(to->indices),
                     spw_cl_pointer(to->lines), spw_cl_pointer(to->values));
}

static spw_status run_sort(sort *job, const spw_arrays *result) {
  SPW_TRY(allocate(job));
  coordinates from = {job->source->indices, NULL, job->source->values};
  for (int pass = 0; pass < job->passes && result->entries > 0; pass++) {
    const coordinates *to = &job->ends[(job->passes - 1 - pass) % 2];
    SPW_TRY(sort_by_digit(job, pass, &from, to));
    from = *to;
  }
  const int64_t lines = spw_outer_size(result);
  const int64_t run =
      spw_cl_group_size(job->cl) > 1 ? 1 : spw_cl_run_length(job->cl, &job->variant);
  return SPW_CL_RUN(job->cl, &job->variant, "find_offsets", spw_divide_up(lines + 1, run),
                    spw_cl_pointer(from.indices), spw_cl_long(result->entries), spw_cl_long(lines),
                    spw_cl_long(run), spw_cl_pointer(result->offsets));
}

spw_status spw_cl_turn(spw_context *context, const spw_matrix *source, spw_matrix **result) {
  spw_arrays layout = source->arrays;
  layout.format = layout.format == SPW_FORMAT_CSR ? SPW_FORMAT_CSC : SPW_FORMAT_CSR;
  layout.index_bits = 0;
  spw_matrix *turned = NULL;
  SPW_TRY(spw_matrix_create_resident(context, &layout, &turned));
  sort job = plan_sort(context->cl, &source->arrays, &turned->arrays);
  const spw_status status = run_sort(&job, &turned->arrays);
  spw_cl_release(job.counts);
  spw_cl_release(job.ends[0].indices);
  spw_cl_release(job.ends[1].indices);
  spw_cl_release(job.ends[1].lines);
  spw_cl_release(job.ends[1].values);
  return spw_cl_deliver(context->cl, status, turned, result);
}
