#include "windowing/opencl/marks.h"

#include "src/status.h"
#include "windowing/opencl/scan.h"

enum { MARKS_PER_WORD = 32 };

spw_status spw_cl_marks_create(spw_cl *cl, int64_t count, spw_cl_marks *marks) {
  marks->word_count = count / MARKS_PER_WORD + 1;
  SPW_TRY(spw_cl_allocate(cl, marks->word_count, sizeof(uint32_t), &marks->words));
  return spw_cl_allocate(cl, marks->word_count + 1, sizeof(int64_t), &marks->before);
}

spw_status spw_cl_marks_count(const spw_cl_marks *marks, int64_t *total) {
  spw_cl_buffer *mailbox = NULL;
  int64_t words[SPW_CL_MAILBOX_WORDS];
  SPW_TRY(spw_cl_mailbox(marks->words->cl, &mailbox));
  SPW_TRY(spw_cl_scan(marks->before, 64, marks->word_count, mailbox));
  SPW_TRY(spw_cl_collect(marks->words->cl, words));
  *total = words[0];
  return SPW_OK;
}

void spw_cl_marks_destroy(spw_cl_marks *marks) {
  spw_cl_release(marks->words);
  spw_cl_release(marks->before);
}
