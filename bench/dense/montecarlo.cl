/* One element to a work-item, with the generator that montecarlo_tmpl.c describes. */
#define POINTS 25000

static uint2 hash(uint2 key) {
  key = (key ^ key >> 16) * 0x85EBCA6BU;
  key = (key ^ key >> 13) * 0xC2B2AE35U;
  return key ^ key >> 16;
}

static float draw(uint2 *state) {
  const uint2 old = *state;
  const uint mixed = old.x ^ old.y;
  *state = (uint2)(rotate(old.x, 26U) ^ mixed ^ mixed << 9, rotate(mixed, 13U));
  return (float)(old.x * 0x9E3779BBU >> 8);
}

kernel void montecarlo(int size, global float *estimates) {
  const int item = get_global_id(0);
  if (item >= size) {
    return;
  }
  uint2 state = hash((uint2)(2 * item + 1, 2 * item + 2));
  int hits = 0;
  for (int point = 0; point < POINTS; point++) {
    const float x = draw(&state);
    const float y = draw(&state);
    hits += x * x + y * y <= 0x1p48F;
  }
  estimates[item] = (float)hits * (4.0F / POINTS);
}
