/* The control kernels. Each launch covers its buffers exactly. */

kernel void number(global ulong *words) { words[get_global_id(0)] = get_global_id(0); }

/* 16 bytes an item suit a GPU, and a cache line an item suits a CPU. */
kernel void copy_narrow(global uint4 *restrict to, global const uint4 *restrict from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

kernel void copy_wide(global uint16 *restrict to, global const uint16 *restrict from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

/* No word is all ones, so nothing is written; but the compiler cannot know. */
kernel void evict(global ulong2 *to, global const ulong2 *from) {
  const ulong2 seen = to[get_global_id(0)] | from[get_global_id(0)];
  if ((seen.x | seen.y) == ULONG_MAX) {
    to[get_global_id(0)] = 0;
  }
}

kernel void compute(global uint *ends, uint multiplier, int steps) {
  uint x = get_global_id(0);
  for (int step = 0; step < steps; step++) {
    x = x * multiplier + 1;
  }
  ends[get_global_id(0)] = x;
}

kernel void nothing(void) {}
