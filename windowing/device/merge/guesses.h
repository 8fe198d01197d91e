/* What the host guesses about a result before the merge. A wrong guess costs time, nothing else. */
#ifndef SPW_DEVICE_MERGE_GUESSES_H
#define SPW_DEVICE_MERGE_GUESSES_H

#include "windowing/device/merge/pass.h"

/* Any result may have unused room for this many entries, whatever their type. */
enum { SPW_MERGE_SPARE_ENTRIES = 2048 };

/* How many entries to allocate the result for. */
int64_t spw_merge_guess_room(const spw_merge_pass *pass);

/* If the room is better found by counting a sample, every how many blocks to count. Else 0. */
int64_t spw_merge_sample_spacing(const spw_merge_pass *pass, bool filters);

/* For a result that has `scale` times as many blocks as the sample, which had `entries`. */
int64_t spw_merge_room_from_sample(const spw_merge_pass *pass, int64_t entries, double scale);

/* Whether some entry is likely to equal the fill, and so to need dropping: among all of the
 * union, or among those that both operands have if the pass `matches`. */
bool spw_merge_expects_drops(const spw_program *program, bool matches);

/* Whether an entry that only one of two operands has is likely to give the fill, as in a product,
 * and the kernel can check that. */
bool spw_merge_can_match(const spw_merge_pass *pass);

/* Whether the merged operands have no windows, and seem to have the same pattern. */
bool spw_merge_expects_one_pattern(const spw_program *program);

/* The operand's longest line as a multiple of its mean one, or 0 if that is unknown. */
double spw_merge_skew(const spw_operand *operand);

/* Gives the result an estimate of its longest line, and its first operand's sketch if it seems to
 * have that pattern. */
void spw_merge_inherit_guesses(const spw_program *program, spw_storage *result);

#endif
