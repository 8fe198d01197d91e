/* A kernel's counts and flags, read back at the least cost. */
#include "src/opencl/internal.h"
#include "src/status.h"

enum { MAILBOX_BYTES = SPW_CL_MAILBOX_WORDS * sizeof(int64_t) };

typedef struct mailbox {
  spw_cl_buffer *buffer;
} mailbox;

static void destroy(void *state) { spw_cl_release(((mailbox *)state)->buffer); }

static mailbox *mailbox_of(spw_cl *cl) {
  static const char owner;
  return spw_cl_state(cl, &owner, sizeof(mailbox), destroy);
}

spw_status spw_cl_mailbox(spw_cl *cl, spw_cl_buffer **buffer) {
  mailbox *box = mailbox_of(cl);
  if (box == NULL) {
    return SPW_ERROR_MEMORY;
  }
  if (box->buffer == NULL) {
    SPW_TRY(spw_cl_allocate(cl, MAILBOX_BYTES, 1, &box->buffer));
  }
  *buffer = box->buffer;
  return spw_cl_zero(box->buffer, 0, MAILBOX_BYTES);
}

spw_status spw_cl_collect(spw_cl *cl, int64_t words[SPW_CL_MAILBOX_WORDS]) {
  return spw_cl_read(mailbox_of(cl)->buffer, 0, MAILBOX_BYTES, words);
}
