/* One execution of a program on a device: what the stages of the merge work out, and later ones
 * read. */
#ifndef SPW_DEVICE_MERGE_PASS_H
#define SPW_DEVICE_MERGE_PASS_H

#include "src/tuning/kernels.h"
#include "windowing/device/fold.h"
#include "windowing/device/merge/shared.h"
#include "windowing/device/source.h"

enum { SPW_MERGE_FEWEST_LINES = 4 }; /* that a block must have room for, if it lies between cuts */

typedef struct spw_merge_pass {
  spw_context *context;
  const spw_program *program;
  const spw_folding *how; /* NULL unless the pass reduces */
  spw_merge_parameters parameters;
  spw_kernel_source source;
  spw_constants constants;

  /* Set by windows.c. The expected counts assume that entries are evenly spread. */
  spw_buffer *tables; /* NULL if there are none */
  int wide_operands;  /* how many have 64-bit indices */
  int fields;         /* of each operand: see spw_merge_field */
  bool has_steps, has_lists, shares_fields, has_wide_axes; /* as window.cl describes them */
  bool hides_many; /* of the entries that are read, so that their values are not worth fetching */
  double expected_reads;                  /* entries of all operands, hidden ones included */
  double expected_shown[SPW_MAX_VIEWS];   /* entries in each window */
  bool gathers_by_line, gathers_by_place; /* what the position of any gathered value depends on */
  bool has_terms;                         /* as values.cl describes it */
  int64_t gathers_word;                   /* in the tables, if the gathers are there */

  /* Whether the one operand has an inner list that does not rise, so that blocks sort their lines.
   * They cannot if a line must be cut. The pass then makes nothing. */
  bool sorts, cannot_sort;
  bool repeats; /* whether that list has an item twice */

  /* See check_unmatched() in ending.cl. An attempt that finds it wrong clears this. */
  bool matches;

  /* Set by blocks.c */
  spw_merge_launch launch;
  spw_buffer *cuts; /* NULL while blocks are whole lines */
  int64_t items;    /* entries of a block, for each work-item */
  bool wide_keys;

  /* These are large, and are left uninitialised beyond the part in use. */
  spw_merge_window windows[SPW_MAX_VIEWS];
  spw_merge_gather gathers[SPW_MAX_VIEWS];
  spw_source_key key;
} spw_merge_pass;

/* A file of kernels that compute the program, such as an ending (ending.cl), with the defines and
 * the arguments that are its own. */
typedef struct spw_merge_code {
  const char *text;
  const spw_define *defines;
  size_t define_count;
  const spw_argument *arguments;
  size_t argument_count;
} spw_merge_code;

enum { SPW_MERGE_MOST_OWN_DEFINES = 24, SPW_MERGE_MOST_OWN_ARGUMENTS = 12 };

/* The most segments in a block: one for each line and operand. */
static inline int64_t spw_merge_segments(const spw_merge_pass *pass) {
  return spw_max(pass->parameters.segments,
                 SPW_MERGE_FEWEST_LINES * spw_merged_count(pass->program));
}

/* On a CPU a group is one work-item, which takes this many times as much work as one of a GPU. */
static inline int64_t spw_merge_serial_factor(const spw_merge_pass *pass) {
  return pass->parameters.group_size == 1 ? 256 : 1;
}

/* The local memory that the ending needs for each work-item, at most. */
static inline int64_t spw_merge_ending_bytes(const spw_merge_pass *pass) {
  return pass->how != NULL && pass->how->extent != SPW_EACH_PLACE
             ? spw_partial_bytes(pass->how, pass->program->result.type) + (int64_t)sizeof(uint32_t)
             : 0;
}

/* Whether groups wait for earlier ones, so that one launch both counts and writes. A reduction
 * needs no count. */
static inline bool spw_merge_looks_back(const spw_merge_pass *pass) {
  const spw_device_traits *traits = spw_device_traits_of(pass->context->device);
  return pass->how == NULL && traits->started_groups_progress && traits->has_long_atomics;
}

#endif
