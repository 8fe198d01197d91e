/* One option to a work-item. */

/* The normal distribution's mass below d, and above it: Abramowitz and Stegun, 26.2.17. */
static float2 normal_masses(float d) {
  const float t = 1 / (1 + 0.2316419F * fabs(d));
  const float series =
      0.319381530F +
      t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F)));
  const float tail = 0.398942280F * exp(-0.5F * d * d) * t * series;
  return d < 0 ? (float2)(tail, 1 - tail) : (float2)(1 - tail, tail);
}

kernel void blackscholes(int size, global const float *spot, global const float *strike,
                         global const float *time, global const float *rate,
                         global const float *volatility, global float *call, global float *put) {
  const int i = get_global_id(0);
  if (i >= size) {
    return;
  }
  const float growth = rate[i] * time[i];
  const float spread = volatility[i] * sqrt(time[i]);
  const float d1 = (log(spot[i] / strike[i]) + growth) / spread + 0.5F * spread;
  const float2 terms =
      spot[i] * normal_masses(d1) - strike[i] * exp(-growth) * normal_masses(d1 - spread);
  call[i] = terms.x;
  put[i] = -terms.y;
}
