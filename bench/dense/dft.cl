/* One k to a group, with a work-item for each lane of the sum that dft_tmpl.c describes. The group
 * computes the factors that its lanes share, GROUP_SIZE of them at a time. */

static float2 root(long power, int size) {
  const float half_turns = -2.0F * (float)(power % size) / (float)size;
  return (float2)(cospi(half_turns), sinpi(half_turns));
}

static float2 add_product(float2 a, float2 b, float2 sum) {
  return (float2)(sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x);
}

kernel void dft(int size, global const float *signal, global float *spectrum) {
  local float2 shared[GROUP_SIZE];
  const long k = get_group_id(0);
  const int lane = get_local_id(0);
  float2 sum = 0.0F;
  for (int first = 0; first < size; first += GROUP_SIZE * GROUP_SIZE) {
    shared[lane] = root(k * (first + lane * GROUP_SIZE), size);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0, t = first + lane; i < GROUP_SIZE && t < size; i++, t += GROUP_SIZE) {
      sum = add_product((float2)(signal[t], signal[size + t]), shared[i], sum);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  shared[lane] = add_product(sum, root(k * lane, size), (float2)0.0F);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane == 0) {
    float2 total = 0.0F;
    for (int i = 0; i < GROUP_SIZE; i++) {
      total += shared[i];
    }
    spectrum[k] = total.x;
    spectrum[size + k] = total.y;
  }
}
