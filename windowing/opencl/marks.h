/* The host's side of marks.cl. */
#ifndef SPW_OPENCL_MARKS_H
#define SPW_OPENCL_MARKS_H

#include "src/opencl/runtime.h"

/* Starts as all zeros, and always goes to spw_cl_marks_destroy(). */
typedef struct spw_cl_marks {
  spw_cl_buffer *words, *before;
  int64_t word_count;
} spw_cl_marks;

/* For `count` elements. The kernel that marks them walks over `count + 1`. */
spw_status spw_cl_marks_create(spw_cl *cl, int64_t count, spw_cl_marks *marks);

/* Makes the running counts, once the marking is enqueued, and waits for their total. */
spw_status spw_cl_marks_count(const spw_cl_marks *marks, int64_t *total);

void spw_cl_marks_destroy(spw_cl_marks *marks);

#define SPW_CL_MARKS(marks) spw_cl_pointer((marks)->words), spw_cl_pointer((marks)->before)

#endif
