/* One body to a work-item. A group shares each tile of the other bodies through local memory. */
#define TIME_STEP 0.005F
#define SOFTENING 500.0F

static float3 gather(global const float *planes, int size, int body) {
  return (float3)(planes[body], planes[size + body], planes[2 * size + body]);
}

static void scatter(global float *planes, int size, int body, float3 value) {
  planes[body] = value.x;
  planes[size + body] = value.y;
  planes[2 * size + body] = value.z;
}

kernel void nbody(int size, global const float *position, global const float *velocity,
                  global const float *mass, global float *new_position,
                  global float *new_velocity) {
  local float4 tile[GROUP_SIZE];
  const int lane = get_local_id(0);
  const int body = get_global_id(0);
  const float3 own = gather(position, size, min(body, size - 1));
  float3 acceleration = 0.0F;
  for (int first = 0; first < size; first += GROUP_SIZE) {
    /* The last tile is filled up with bodies of no mass. */
    const int other = first + lane;
    tile[lane] = other < size ? (float4)(gather(position, size, other), mass[other]) : (float4)0.0F;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
    for (int i = 0; i < GROUP_SIZE; i++) {
      const float3 r = tile[i].xyz - own;
      const float inverse = rsqrt(SOFTENING + r.x * r.x + r.y * r.y + r.z * r.z);
      acceleration += tile[i].w * inverse * inverse * inverse * r;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (body < size) {
    const float3 speed = gather(velocity, size, body);
    const float3 gain = acceleration * TIME_STEP;
    scatter(new_position, size, body, own + (speed + gain * 0.5F) * TIME_STEP);
    scatter(new_velocity, size, body, speed + gain);
  }
}
