/* One pixel to a work-item. Orbits are chaotic: with the host's starting points and no contraction,
 * every backend gives the same counts. */
#pragma OPENCL FP_CONTRACT OFF
#define MOST_STEPS 1000

static float start_of(int position, int size, int span) {
  return (float)(((long)position * span << 22) / size) * 0x1p-22F - 0.5F * (float)span;
}

kernel void juliaset(int size, global int *steps) {
  const int across = (size + SIDE - 1) / SIDE;
  const int group = get_group_id(0);
  const int lane = get_local_id(0);
  const int column = group % across * SIDE + lane % SIDE;
  const int row = group / across * SIDE + lane / SIDE;
  if (column >= size || row >= size) {
    return;
  }
  float x = start_of(column, size, 3);
  float y = start_of(row, size, 2);
  int count = 0;
  for (; count < MOST_STEPS && x * x + y * y <= 4; count++) {
    const float next_x = x * x - y * y - 0.7F;
    y = 2 * x * y + 0.27015F;
    x = next_x;
  }
  steps[(long)row * size + column] = count;
}
