/* A program's windows in the form that the kernels read, and a guess at what they hold. */
#ifndef SPW_DEVICE_MERGE_WINDOWS_H
#define SPW_DEVICE_MERGE_WINDOWS_H

#include "windowing/device/merge/pass.h"

spw_status spw_merge_describe_windows(spw_merge_pass *pass);

/* Whether it reads consecutive whole lines. */
static inline bool spw_merge_reads_one_run(const spw_merge_window *window) {
  return window->outer_step == 1 && window->first == 0 && window->end == window->source_width;
}

/* Whether all operands do so, forwards, and the pass loads its blocks with whole_lines.cl. */
bool spw_merge_reads_whole_lines(const spw_merge_pass *pass);

/* Whether an operand's window is a plain range that hides none of the entries which are read. */
bool spw_merge_shows_all_read(const spw_merge_pass *pass, int number);

#endif
