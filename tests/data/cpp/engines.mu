// The spellings of TME, WMMA, SQMMA and CONV that the other programs leave out.
#include <conv.h>
#include <mma.h>
#include <sqmma.h>

#include "check.h"
using namespace mtmusa;

template <class T> T* managed(int count, int modulus) {
  T* values;
  musaMallocManaged(&values, count * sizeof(T));
  for (int i = 0; i < count; ++i) values[i] = T(float(i * 7 % modulus));
  return values;
}

__global__ void bulk(int* data) {
  __shared__ __align__(256) int row[64];
  __musa::async_barrier full(2);
  prefetch(data, 128);
  __musa_async_init_arrival(2, 1, 0);
  __syncthreads_lm();
  __musa::memcpy_async_blk(row, data, sizeof row, full);
  __musa_async_wait(2, __musa_async_arrive(2));
  full.dec_trans(sizeof row);
  row[threadIdx.x] += row[threadIdx.x + 32];
  __syncthreads();
  __musa::memcpy_blk(row, data + 64, sizeof row / 2);
  __musa::memcpy_idf_l2();
}

// c += a x b, with both operands contiguous in M or N.
template <class Operand, class Stored, class Sum, int K>
__global__ void small(const Stored* a, const Stored* b, Sum* c, wmma::layout_t layout) {
  wmma::fragment<wmma::matrix_a, 16, 16, K, Operand, wmma::col_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, K, Operand, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, K, Sum> sums[2];
  wmma::load_matrix_sync(left, a, 16);
  wmma::load_matrix_sync(right, b, 16);
  wmma::load_matrix_sync(sums[0], c, 16, layout);
  wmma::mma_sync(sums[1], left, right, sums[0]);
  wmma::store_matrix_sync(c, sums[1], 16, layout);
}

template <class Operand, class Stored, class Sum, int K> void check_small() {
  Stored *a = managed<Stored>(16 * K, 5), *b = managed<Stored>(16 * K, 3);
  Sum* c = managed<Sum>(256, 11);
  small<Operand, Stored, Sum, K><<<1, 32>>>(a, b, c, wmma::mem_col_major);
  musaDeviceSynchronize();
  int wrong = 0;
  for (int i = 0; i < 256; ++i) {
    float want = i * 7 % 11;
    for (int k = 0; k < K; ++k) want += float(a[16 * k + i % 16]) * float(b[16 * k + i / 16]);
    wrong += c[i] != want;
  }
  CHECK(!wrong);
}

// A convolution with one tap over 32 pixels is the product of two 32 x 16 matrices.
__global__ void squad(const __half* a, const __half* b, float* c, MUdirectConvParamer geometry) {
  __shared__ __align__(4096) __half tiles[4][2048];
  for (int i = threadIdx.x; i < 512; i += 128) {
    int swizzled = i ^ i / 128 * 8;
    tiles[0][i] = tiles[2][swizzled] = a[i], tiles[1][i] = tiles[3][swizzled] = b[i];
  }
  __syncthreads();
  conv::convdesc<conv::desc_a, __half> input;
  conv::convdesc<conv::desc_b, __half> weights;
  conv::make_conv_desc(input, tiles[0]), conv::make_conv_desc(weights, tiles[1]);
  conv::fragment<conv::accumulator, 32, 32, 16, float> first;
  conv::conv_sync(first, input, weights, first, __musa::conv_param(geometry).get_conv_param(),
                  conv::positive, conv::positive, conv::init_zero);
  __musa_tce_commit_group(), __musa_tce_wait_group(0);

  sqmma::sqmmadesc<sqmma::desc_a, __half> left;
  sqmma::sqmmadesc<sqmma::desc_b, __half> right;
  sqmma::make_sqmma_desc(left, tiles[2], 32, sqmma::sg_16_byte, sqmma::ss_256_byte);
  sqmma::make_sqmma_desc(right, tiles[3], 32, sqmma::sg_16_byte);
  sqmma::fragment<sqmma::accumulator, 32, 32, 16, float> start, result;
  for (int e = 0; e < start.num_elements; ++e) start.x[e] = 3 * first.x[e];
  sqmma::mma_sync(result, left, right, start, sqmma::mem_row_major, sqmma::mem_col_major,
                  sqmma::negative, sqmma::positive, sqmma::init_none);
  __musa_sqmma_wait();
  sqmma::store_matrix_sync(c, result, 32, sqmma::mem_row_major);
}

int main() {
  int* data = managed<int>(96, 100);
  bulk<<<1, 32>>>(data);
  musaDeviceSynchronize();
  for (int i = 0; i < 32; ++i) CHECK(data[64 + i] == data[i] + data[32 + i]);

  check_small<__mt_bfloat16, __mt_bfloat16, float, 32>();
  check_small<wmma::precision::tf32, float, float, 16>();
  check_small<__mt_fp8_e4m3, __mt_fp8_e4m3, float, 64>();
  check_small<unsigned char, unsigned char, int, 16>();

  __half *a = managed<__half>(512, 5), *b = managed<__half>(512, 3);
  float* c = managed<float>(1024, 1);
  uint32_t input[] = {16, 32, 1}, input_strides[] = {16, 512}, weights[] = {16, 1, 32};
  uint32_t weight_strides[] = {16, 16}, padding[] = {0, 0}, stride[] = {1};
  MUdirectConvParamer geometry;
  CHECK(muTensorDirectConvEncode(&geometry, 1, input, input_strides, weights, weight_strides, padding,
                                 stride, MU_DIRECT_CONV_INTERLEAVE_NONE, MU_DIRECT_CONV_INTERLEAVE_NONE,
                                 false, false, 0, MU_DIRECT_CONV_BASIC_SHAPE_DEFAULT) == MUSA_SUCCESS);
  squad<<<1, 128>>>(a, b, c, geometry);
  musaDeviceSynchronize();
  int wrong = 0;
  for (int i = 0; i < 1024; ++i) {
    float want = 0;
    for (int k = 0; k < 16; ++k) want += 2 * float(a[i / 32 * 16 + k]) * float(b[i % 32 * 16 + k]);
    wrong += c[i] != want;
  }
  CHECK(!wrong);
  return failures;
}
