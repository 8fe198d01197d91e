/* What the work-items of a group do together, and how groups pass a running count along. */

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

typedef struct {
  uint before; /* the sum over the earlier work-items */
  uint total;
} group_sum;

#if USE_PTX

typedef struct {
  uint of_warp[GROUP / 32];
} scan_space;

INLINE uint warp_running_sum(uint value, uint lanes) {
#pragma unroll
  for (uint distance = 1; distance < lanes; distance *= 2) {
    __asm__ volatile("{ .reg .u32 lower; .reg .pred exists;"
                     "  shfl.sync.up.b32 lower|exists, %0, %1, 0, 0xffffffff;"
                     "  @exists add.u32 %0, %0, lower; }"
                     : "+r"(value)
                     : "r"(distance));
  }
  return value;
}

INLINE uint value_of_lane(uint value, uint lane) {
  __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
  return value;
}

/* The group must meet between two scans that use the same space. */
INLINE group_sum group_scan(__local scan_space *space, uint value) {
  const uint warps = GROUP / 32, warp = work_item() / 32;
  const uint running = warp_running_sum(value, 32);
  if (work_item() % 32 == 31) {
    space->of_warp[warp] = running;
  }
  meet();
  const uint of_warp = space->of_warp[work_item() % warps];
  const uint over_warps = warp_running_sum(of_warp, warps);
  const group_sum sum = {value_of_lane(over_warps - of_warp, warp) + running - value,
                         value_of_lane(over_warps, warps - 1)};
  return sum;
}

INLINE ulong read_shared_word(__global ulong *word) { return *(volatile __global ulong *)word; }

INLINE void write_shared_word(__global ulong *word, ulong value) {
  *(volatile __global ulong *)word = value;
}

INLINE void fetch_ahead(const __global void *address) {
  __asm__ volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

#else

#define SCAN_ROW (GROUP < 16 ? GROUP : 16)

typedef struct {
  uint of_item[GROUP], of_row[GROUP / SCAN_ROW];
} scan_space;

INLINE group_sum group_scan(__local scan_space *space, uint value) {
  space->of_item[work_item()] = value;
  meet();
  if (work_item() < GROUP / SCAN_ROW) {
    __local uint *row = space->of_item + work_item() * SCAN_ROW;
    uint running = 0;
    for (uint i = 0; i < SCAN_ROW; i++) {
      const uint own = row[i];
      row[i] = running;
      running += own;
    }
    space->of_row[work_item()] = running;
  }
  meet();
  group_sum sum = {space->of_item[work_item()], 0};
  for (uint row = 0; row < GROUP / SCAN_ROW; row++) {
    sum.before += row < work_item() / SCAN_ROW ? space->of_row[row] : 0;
    sum.total += space->of_row[row];
  }
  return sum;
}

INLINE ulong read_shared_word(__global ulong *word) { return atom_add(word, 0UL); }

INLINE void write_shared_word(__global ulong *word, ulong value) { atom_xchg(word, value); }

INLINE void fetch_ahead(const __global void *address) {}

#endif

/* ---- The chain of tiles --------------------------------------------------------------------- */

/* OpenCL promises no progress to a group that has not started. Tiles are therefore handed out in
 * the order that groups start, and a tile waits for earlier ones only. The last rewinds the count.
 */
INLINE uint take_ticket(__global ulong *chain, uint tile_count) {
  volatile __global uint *tickets = (volatile __global uint *)(chain + SPW_CHAIN_TICKETS);
  const uint ticket = atomic_inc(tickets);
  if (ticket == tile_count - 1) {
    atomic_xchg(tickets, 0);
  }
  return ticket;
}

/* A tile's link holds its own count, and later the count of all tiles up to and including it. The
 * epoch on top tells this run's links from those of earlier runs, so nothing needs clearing. */
#define LINK_EPOCH_SHIFT (64 - SPW_EPOCH_BITS)
#define LINK_IS_RUNNING (1UL << (LINK_EPOCH_SHIFT - 1))

INLINE void publish_link(__global ulong *chain, ulong epoch, uint tile, ulong link) {
  write_shared_word(chain + SPW_CHAIN_LINKS + tile, epoch << LINK_EPOCH_SHIFT | link);
}

INLINE ulong await_link(__global ulong *chain, ulong epoch, long tile) {
  if (tile < 0) {
    return LINK_IS_RUNNING;
  }
  ulong link;
  do {
    link = read_shared_word(chain + SPW_CHAIN_LINKS + tile);
  } while (link >> LINK_EPOCH_SHIFT != epoch);
  return link & (2 * LINK_IS_RUNNING - 1);
}

/* For a tile that has published its count: the sum of all earlier tiles' counts. Each work-item
 * reads one earlier link, nearest first. One scan then adds up the tiles' own counts in its low
 * bits and counts running totals in its high bits, which singles out the nearest of those. */
INLINE ulong look_back(__global ulong *chain, ulong epoch, uint tile, uint count,
                       __local scan_space *space, __local ulong *answer) {
  const uint one_running = 1u << SPW_GROUP_SUM_BITS;
  ulong passed = 0;
  long nearest = (long)tile - 1;
  group_sum sum;
  do {
    const ulong link = await_link(chain, epoch, nearest - work_item());
    const bool is_running = (link & LINK_IS_RUNNING) != 0;
    sum = group_scan(space, is_running ? one_running : (uint)link);
    if (is_running && sum.before < one_running) {
      const ulong earlier = passed + sum.before + (link - LINK_IS_RUNNING);
      publish_link(chain, epoch, tile, LINK_IS_RUNNING | (earlier + count));
      *answer = earlier;
    }
    meet();
    passed += sum.total;
    nearest -= GROUP;
  } while (sum.total < one_running);
  return *answer;
}
