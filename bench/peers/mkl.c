/* MKL's sparse addition and conversion. It has no windows. Python opens the library and passes its
 * functions, so that building needs nothing of MKL. */
#include "bench/peers/job.h"

enum { MKL_AS_IT_IS = 10, MKL_TRANSPOSED = 11 };

typedef struct mkl_complex64 {
  float re, im;
} mkl_complex64;

typedef struct mkl_complex128 {
  double re, im;
} mkl_complex128;

typedef struct peer_mkl {
  int (*destroy)(void *matrix);
  int (*convert_csr)(void *source, int operation, void **result);
  union { /* result = scale * operation(scaled) + other */
    int (*f32)(int operation, void *scaled, float scale, void *other, void **result);
    int (*f64)(int operation, void *scaled, double scale, void *other, void **result);
    int (*c64)(int operation, void *scaled, mkl_complex64 scale, void *other, void **result);
    int (*c128)(int operation, void *scaled, mkl_complex128 scale, void *other, void **result);
  } add;
  spw_type type;
  float sign; /* of the second view */
} peer_mkl;

static int run(peer_job *job, const peer_mkl *mkl) {
  if (job->result != NULL) {
    mkl->destroy(job->result);
    job->result = NULL;
  }
  void *first = job->views[0].matrix;
  if (job->view_count == 1) {
    return mkl->convert_csr(first, MKL_TRANSPOSED, &job->result);
  }
  void *second = job->views[1].matrix;
  const int operation = job->views[1].transposed ? MKL_TRANSPOSED : MKL_AS_IT_IS;
  switch (mkl->type) {
  case SPW_TYPE_F32:
    return mkl->add.f32(operation, second, mkl->sign, first, &job->result);
  case SPW_TYPE_F64:
    return mkl->add.f64(operation, second, mkl->sign, first, &job->result);
  case SPW_TYPE_C64:
    return mkl->add.c64(operation, second, (mkl_complex64){mkl->sign, 0}, first, &job->result);
  case SPW_TYPE_C128:
    return mkl->add.c128(operation, second, (mkl_complex128){mkl->sign, 0}, first, &job->result);
  default:
    return PEER_UNSUPPORTED;
  }
}

PEER_API int peer_mkl_run(peer_job *job, const peer_mkl *mkl, int64_t calls) {
  PEER_REPEAT(calls, run(job, mkl))
  return 0;
}
