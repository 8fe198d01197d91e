/* The reference's result for a case, and the bytes that no implementation can avoid moving. */
#include "bench/window/window.h"

#include "formats/matrix.h"
#include "src/status.h"
#include "windowing/axis.h"

#include <math.h>

static struct {
  const bench_case *what;
  bench_expected expected;
} last;

bool bench_same_result(const bench_case *a, const bench_case *b) {
  return bench_same_operands(a, b) && a->window->op == b->window->op &&
         a->window->config == b->window->config && a->window->is_self == b->window->is_self;
}

double bench_value_bytes(const spw_arrays *arrays) {
  return (double)arrays->entries * (double)spw_type_size(arrays->type);
}

double bench_index_bytes(const spw_arrays *arrays) {
  const double count = (double)(arrays->entries + spw_outer_size(arrays) + 1);
  return arrays->format == SPW_FORMAT_DENSE ? 0 : count * arrays->index_bits / 8;
}

/* The arrays of a view on its own; only their sizes are of use. */
static spw_status measure(spw_context *host, spw_view view, spw_arrays *arrays) {
  spw_expr *expr = NULL;
  spw_tensor *window = NULL;
  SPW_TRY(spw_expr_view(view, &expr));
  const spw_status status = spw_compute(host, expr, SPW_FORMAT_AUTO, &window);
  if (status == SPW_OK) {
    *arrays = spw_tensor_arrays(window);
  }
  spw_tensor_free(window);
  spw_expr_free(expr);
  return status;
}

/* A view must read the values that it takes. It must also read every index from its first place on
 * the inner axis to its last, to learn which those are. */
static spw_status count_reads(spw_context *host, spw_view view, bench_expected *reads) {
  const spw_arrays whole = spw_tensor_arrays(view.tensor);
  spw_arrays taken;
  SPW_TRY(measure(host, view, &taken));
  reads->value_bytes = fmax(reads->value_bytes, bench_value_bytes(&taken));
  if (whole.format == SPW_FORMAT_DENSE) {
    return SPW_OK;
  }
  spw_index *inner = whole.format == SPW_FORMAT_CSC ? &view.rows : &view.columns;
  spw_axis axis;
  SPW_TRY(spw_axis_resolve(*inner, spw_inner_size(&whole), "inner", &axis));
  const bool has_gaps = !spw_axis_is_contiguous(&axis);
  const spw_span span = spw_axis_span(&axis);
  spw_axis_release(&axis);
  if (has_gaps) {
    *inner = spw_range(span.first, span.end);
    SPW_TRY(measure(host, view, &taken));
  }
  reads->index_bytes = fmax(reads->index_bytes, bench_index_bytes(&taken));
  return SPW_OK;
}

/* Views of one matrix overlap, so each matrix counts once, by its largest view. */
static spw_status count_bytes(const bench_views *views, spw_context *host,
                              spw_tensor *const operands[2], bench_expected *expected) {
  bench_expected reads[2] = {{0}};
  for (int i = 0; i < views->count; i++) {
    const int operand = views->view[i].operand;
    const spw_view view = {operands[operand], views->view[i].rows, views->view[i].columns};
    SPW_TRY(count_reads(host, view, &reads[operand]));
  }
  expected->value_bytes = reads[0].value_bytes + reads[1].value_bytes;
  expected->index_bytes = reads[0].index_bytes + reads[1].index_bytes;
  return SPW_OK;
}

static spw_status evaluate(const bench_views *views, spw_context *host,
                           spw_tensor *const operands[2], bench_expected *expected) {
  SPW_TRY(count_bytes(views, host, operands, expected));
  spw_context *reference = NULL;
  SPW_TRY(spw_context_create(&(spw_context_options){.backend = SPW_BACKEND_REFERENCE}, &reference));
  const spw_status status = bench_views_compute(views, reference, operands, &expected->result);
  spw_context_free(reference);
  SPW_TRY(status);
  const spw_arrays written = spw_tensor_arrays(expected->result);
  expected->value_bytes += bench_value_bytes(&written);
  expected->index_bytes += bench_index_bytes(&written);
  return SPW_OK;
}

spw_status bench_expect(const bench_case *what, const bench_views *views, spw_context *host,
                        spw_tensor *const operands[2], bench_expected *expected) {
  if (last.what == NULL || !bench_same_result(last.what, what)) {
    bench_expected_clear();
    SPW_TRY(evaluate(views, host, operands, &last.expected));
    last.what = what;
  }
  *expected = last.expected;
  return SPW_OK;
}

void bench_expected_clear(void) {
  spw_tensor_free(last.expected.result);
  last.expected.result = NULL;
  last.what = NULL;
}
