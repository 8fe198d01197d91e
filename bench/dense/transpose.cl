/* A group moves one square tile through local memory, so that its reads and its writes both run
 * along rows. `value` is an integer type of the precision's size. See docs/tuning.md for the four
 * parameters. */
#define TILE (GROUP_SIDE * WORK_PER_ITEM)
#define MOVES (WORK_PER_ITEM * WORK_PER_ITEM)

/* Where a work-item's move lies in the tile. Neighbouring work-items take neighbouring values. */
static uint2 place_of(uint move) {
  const uint place = move * GROUP_SIZE + (uint)get_local_id(0);
  return (uint2)(place % TILE, place / TILE);
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
transpose(int size, global const value *restrict source, global value *restrict target) {
  local value tile[TILE][TILE + PADDING];
  const uint across = (size + TILE - 1) / TILE;
  const uint fast = (uint)get_group_id(0) % across;
  const uint slow = (uint)get_group_id(0) / across;
  /* Successive groups write along the target's rows, or if shuffled, along a diagonal. */
  const uint top = fast * TILE;
  const uint left = (SHUFFLE ? (slow + fast) % across : slow) * TILE;
  const uint height = size - top;
  const uint width = size - left;
  source += (size_t)top * size + left;
  target += (size_t)left * size + top;

  /* Reads are clamped to the matrix, not skipped: with no branch, they are all in flight at once.
   */
#pragma unroll 16
  for (uint move = 0; move < MOVES; move++) {
    const uint2 at = place_of(move);
    tile[at.y][at.x] = source[min(at.y, height - 1) * size + min(at.x, width - 1)];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 16
  for (uint move = 0; move < MOVES; move++) {
    const uint2 at = place_of(move);
    if (at.y < width && at.x < height) {
      target[at.y * size + at.x] = tile[at.x][at.y];
    }
  }
}
