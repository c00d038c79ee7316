// The prices of European options.
#include "portable.h"

// The normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
DEVICE float normal_below(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
  float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
  float tail = 0.39894228f * expf(-0.5f * d * d) * series;
  if (d > 0.0f) return 1.0f - tail;
  return tail;
}

KERNEL black_scholes(GLOBAL const float *price, GLOBAL const float *strike, GLOBAL const float *years,
                     GLOBAL float *call, GLOBAL float *put, float rate, float volatility, int n) {
  int i = GLOBAL_X;
  if (i >= n) return;
  float s = price[i], x = strike[i], t = years[i];
  float spread = volatility * sqrtf(t);
  float d1 = (logf(s / x) + (rate + 0.5f * volatility * volatility) * t) / spread;
  float p1 = normal_below(d1), p2 = normal_below(d1 - spread);
  float discounted = x * expf(-rate * t);
  call[i] = s * p1 - discounted * p2;
  put[i] = discounted * (1.0f - p2) - s * (1.0f - p1);
}
