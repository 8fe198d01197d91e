/* y = 2x + y, four elements to a work-item. A buffer is aligned for any vector type. */
kernel void saxpy(int size, global const float *restrict x, global float *restrict y) {
  const int quad = get_global_id(0);
  if (quad < size / 4) {
    ((global float4 *)y)[quad] += 2.0F * ((global const float4 *)x)[quad];
  } else if (quad == size / 4) {
    for (int i = 4 * quad; i < size; i++) {
      y[i] += 2.0F * x[i];
    }
  }
}
