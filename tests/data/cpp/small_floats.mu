// half, bfloat16 and fp8. The host converts with arithmetic and the device with ops, so each
// checks the other.
#include <musa_bf16.h>
#include <musa_fp16.h>
#include <musa_fp8.h>

#include "check.h"
#define BOTH __host__ __device__

// From below the smallest half to above the largest, with both signs.
BOTH float sample(int i) { return ldexpf(i % 2 ? -1.2345f - i / 64.f : 1.00048828125f, i * 3 / 2 - 27); }

template <class H> BOTH long arithmetic(int i) {
  H a = 0.37f * i, b = 3 - i, c = a * b + H(1) / (a + H(0.5));
  c -= __hfma(a, b, __habs(b));
  return __hmax(c, -a).__x + 65536l * (a < b) + 131072l * __hgeu(c, b) + 262144l * hsqrt(a).__x;
}
BOTH float pairs(int i) {
  half2 a = __floats2half2_rn(i, 0.1f), b = __hfma2(a, __lowhigh2highlow(a), __float2half2_rn(3));
  __mt_bfloat162 c = __hadd2(__float22bfloat162_rn(__half22float2(b)), make_bfloat162(1, 2));
  return __low2float(a * b) + __high2float(c) + (*(unsigned*)&b >> 20);
}

__global__ void accumulate(__half* sum, __half2* pair) {
  __shared__ __half row[32];
  row[threadIdx.x] = __shfl_xor_sync(~0u, __int2half_rn(threadIdx.x), 1);
  __syncthreads();
  atomicAdd(sum, row[31 - threadIdx.x]);
  atomicAdd(pair, __shfl_sync(~0u, __halves2half2(row[threadIdx.x], 2), 4));
}

int main() {
  CHECK(__half_as_ushort(__float2half(-2.5f)) == 0xc100 && __half_as_ushort(65520.f) == 0x7c00);
  CHECK(__bfloat16_as_ushort(1.5f) == 0x3fc0 && __mt_fp8_e4m3(1e9f).__x == 0x7e);
  SAME(long, __float2half(sample(i)).__x | long(__float2bfloat16(sample(i)).__x) << 16);
  SAME(long, __float2half_rz(sample(i)).__x | long(__float2half_rd(sample(i)).__x) << 16 |
                 long(__float2bfloat16_ru(sample(i)).__x) << 32);
  SAME(int, __mt_fp8_e4m3(sample(i)).__x | __mt_fp8_e5m2(sample(i)).__x << 8);
  SAME(double, 0. + float(__half(sample(i % 27))) + float(__mt_fp8_e4m3(sample(i))));
  SAME(long, arithmetic<__half>(i));
  SAME(long, arithmetic<__mt_bfloat16>(i));
  SAME(float, pairs(i));
  EXPECT(int, __half2int_rd(__half(i - 9.5f)), i - 10);
  __half2* sums;
  musaMallocManaged(&sums, 2 * sizeof *sums);
  sums[0] = sums[1] = __half2(0, 0);
  accumulate<<<1, 32>>>(&sums[0].x, sums + 1);
  musaDeviceSynchronize();
  CHECK(float(sums[0].x) == 496 && float(sums[1].x) == 160 && float(sums[1].y) == 64);
  return failures;
}
