// RUN: musa-translate --emit-musa %s | FileCheck %s
// CHECK-ALL RUN: musa-translate --emit-musa %s | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}// MUSA C++ for mp_31, written by musa-translate.{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// Results rest on the assertions, so a release build keeps them.{{$}}
// CHECK-ALL-NEXT: {{^}}#undef NDEBUG{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}#include <assert.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <math.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdint.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdio.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <stdlib.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <string.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <musa_runtime.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <musa.h>{{$}}
// CHECK-ALL-NEXT: {{^}}#include <sqmma.h>{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}namespace musair {{[{]$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// MUSAIR_HELPER: a helper for both sides.{{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_HELPER static __host__ __device__ __forceinline__{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// MUSAIR_ACCUMULATE: the mode in which a multiply adds to its accumulator. The manual says{{$}}
// CHECK-ALL-NEXT: {{^}}// init_none, and some vendor code init_zero. musair's accumulate_probe.mu tells which is right.{{$}}
// CHECK-ALL-NEXT: {{^}}#ifndef MUSAIR_ACCUMULATE{{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_ACCUMULATE init_none{{$}}
// CHECK-ALL-NEXT: {{^}}#endif{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// MUSAIR_GRID_CONSTANT: lets TME read a descriptor where the launch put it.{{$}}
// CHECK-ALL-NEXT: {{^}}#if __has_attribute(grid_constant){{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_GRID_CONSTANT __attribute__((grid_constant)){{$}}
// CHECK-ALL-NEXT: {{^}}#else{{$}}
// CHECK-ALL-NEXT: {{^}}#define MUSAIR_GRID_CONSTANT{{$}}
// CHECK-ALL-NEXT: {{^}}#endif{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// count_ones: the number of set bits.{{$}}
// CHECK-ALL-NEXT: {{^}}MUSAIR_HELPER int count_ones(uint64_t x) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}#ifdef __MUSA_ARCH__{{$}}
// CHECK-ALL-NEXT: {{^}}  return __popcll(x);{{$}}
// CHECK-ALL-NEXT: {{^}}#else{{$}}
// CHECK-ALL-NEXT: {{^}}  return __builtin_popcountll(x);{{$}}
// CHECK-ALL-NEXT: {{^}}#endif{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}// size_code: the code of a power of two, where `unit` has code 0. So has 0.{{$}}
// CHECK-ALL-NEXT: {{^}}MUSAIR_HELPER int size_code(uint32_t bytes, uint32_t unit) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  return bytes ? count_ones(bytes / unit - 1) : 0;{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}namespace program {{[{]$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}namespace sqmma = mtmusa::sqmma;{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}__global__ void copies(MUSAIR_GRID_CONSTANT const MUtensorDescriptor desc, char *p, MUconvParamer params, uint32_t n) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  extern __shared__ __attribute__((aligned(16))) char dynamic_shared[];{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa_async_bar_record(5);{{$}}
// CHECK-ALL-NEXT: {{^}}  char *tile = dynamic_shared;{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::async_barrier(5u).init_arrival(n, 1u);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::async_barrier barrier(5u);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::memcpy_async(barrier, tile, &desc, 64, int32_t(n), n, __musa::SG_NONE, __musa::SS_256B, __musa::SL_256B, __musa::SZ_64B);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::async_barrier barrier_2(1u);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::memcpy_async(barrier_2, tile, &desc, __musa::tme_block_dim_v2(16, 8).get_param(), __musa::tme_block_pos_v4(0, 1, 2, 3).get_param(), 0, int32_t(n) + 512, __musa::tme_block_dim_v2(8, 9).get_param(), __musa::tme_conv_param(params.params[0], params.params[1], params.params[2]).get_param());{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::memcpy(tile, (const MUtensorDescriptor *)p, __musa::tme_block_dim_v2(64, 2).get_param(), __musa::tme_block_pos_v2(-1, 0).get_param(), __musa::SG_32B, musair::size_code(int32_t(n), 32), __musa::SL_128B);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::memcpy_blk(tile, p, n);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa_tme_store_commit();{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa_tme_store_read_wait();{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::memcpy_idf_l2();{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}__global__ void any_barrier(uint32_t id) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  __musa_async_bar_record(63);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa::async_barrier(id).arrive();{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}__device__ void multiply(sqmma::fragment<sqmma::accumulator, 64, 64, 32, float> *acc, sqmma::sqmmadesc<sqmma::desc_b, sqmma::precision::tf32> b, char *tile, bool keep) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}  sqmma::sqmmadesc<sqmma::desc_a, sqmma::precision::tf32> a;{{$}}
// CHECK-ALL-NEXT: {{^}}  sqmma::make_sqmma_desc(a, (float *)tile, 128u, sqmma::sg_16_byte);{{$}}
// CHECK-ALL-NEXT: {{^}}  if (!keep) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    __musa_sqmma_wait();{{$}}
// CHECK-ALL-NEXT: {{^}}    sqmma::fill_fragment((*acc), 0.0f);{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}  sqmma::mma_sync((*acc), a, b, (*acc), sqmma::mem_row_major, sqmma::mem_col_major, sqmma::positive, sqmma::negative, sqmma::MUSAIR_ACCUMULATE);{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa_tce_commit_group();{{$}}
// CHECK-ALL-NEXT: {{^}}  __musa_tce_wait_group(1);{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL-EMPTY:
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]

// CHECK:      #ifndef MUSAIR_ACCUMULATE
// CHECK-NEXT: #define MUSAIR_ACCUMULATE init_none

!acc = !tce.acc<sqmma, 64x64x32, f32>
!a = !tce.desc<sqmma, a, tf32>
!b = !tce.desc<sqmma, b, tf32>

// CHECK-LABEL: __global__ void copies(MUSAIR_GRID_CONSTANT const MUtensorDescriptor desc, char *p, MUconvParamer params, uint32_t n) {
// CHECK:         __musa_async_bar_record(5);
// CHECK:         __musa::async_barrier(5u).init_arrival(n, 1u);
// CHECK-NEXT:    __musa::async_barrier barrier(5u);
// CHECK-NEXT:    __musa::memcpy_async(barrier, tile, &desc, 64, int32_t(n), n, __musa::SG_NONE, __musa::SS_256B, __musa::SL_256B, __musa::SZ_64B);
// CHECK-NEXT:    __musa::async_barrier barrier_2(1u);
// CHECK-NEXT:    __musa::memcpy_async(barrier_2, tile, &desc, __musa::tme_block_dim_v2(16, 8).get_param(), __musa::tme_block_pos_v4(0, 1, 2, 3).get_param(), 0, int32_t(n) + 512, __musa::tme_block_dim_v2(8, 9).get_param(), __musa::tme_conv_param(params.params[0], params.params[1], params.params[2]).get_param());
// CHECK-NEXT:    __musa::memcpy(tile, (const MUtensorDescriptor *)p, __musa::tme_block_dim_v2(64, 2).get_param(), __musa::tme_block_pos_v2(-1, 0).get_param(), __musa::SG_32B, musair::size_code(int32_t(n), 32), __musa::SL_128B);
// CHECK-NEXT:    __musa::memcpy_blk(tile, p, n);
// CHECK-NEXT:    __musa_tme_store_commit();
// CHECK-NEXT:    __musa_tme_store_read_wait();
// CHECK-NEXT:    __musa::memcpy_idf_l2();
simt.kernel @copies(%desc: !musa.tensor_desc, %p: !musa.ptr<global>, %params: !musa.im2col_params, %n: i32) {
  %c1 = arith.constant 1 : i32
  %c5 = arith.constant 5 : i32
  %tile = simt.dynamic_shared : !musa.ptr<shared>
  tme.barrier_init %c5 warps %n phase %c1
  tme.load %tile, %desc box [64] at [%n] barrier %c5 bytes %n prefetch 64 : !musa.tensor_desc
  tme.load_im2col %tile, %desc box [16, 8] at [0, 1, 2, 3] tap [%n, 2] output [8, 9] params %params barrier %c1 : !musa.tensor_desc
  tme.store %tile, %p box [64, 2] at [-1, 0] swizzle [32, %n, 128] : !musa.ptr<global>
  tme.store_bulk %tile, %p bytes %n
  tme.store_commit
  tme.store_wait
  tme.flush_l2
  simt.return
}

// An id that is computed may be any.
// CHECK-LABEL: __global__ void any_barrier(
// CHECK-NEXT:    __musa_async_bar_record(63);
simt.kernel @any_barrier(%id: i32) {
  %phase = tme.barrier_arrive %id
  simt.return
}

// Clearing does not rely on an init mode.
// CHECK-LABEL: __device__ void multiply(sqmma::fragment<sqmma::accumulator, 64, 64, 32, float> *acc, sqmma::sqmmadesc<sqmma::desc_b, sqmma::precision::tf32> b,
// CHECK:         sqmma::make_sqmma_desc(a, (float *)tile, 128u, sqmma::sg_16_byte);
// CHECK-NEXT:    if (!keep) {
// CHECK-NEXT:      __musa_sqmma_wait();
// CHECK-NEXT:      sqmma::fill_fragment((*acc), 0.0f);
// CHECK-NEXT:    }
// CHECK-NEXT:    sqmma::mma_sync((*acc), a, b, (*acc), sqmma::mem_row_major, sqmma::mem_col_major, sqmma::positive, sqmma::negative, sqmma::MUSAIR_ACCUMULATE);
// CHECK-NEXT:    __musa_tce_commit_group();
// CHECK-NEXT:    __musa_tce_wait_group(1);
func.func @multiply(%acc: !acc, %b: !b, %tile: !musa.ptr<shared>, %keep: i1) attributes {musa.device} {
  %c16 = arith.constant 16 : i32
  %c128 = arith.constant 128 : i32
  %a = tce.sqmma.desc %tile stride %c128 granularity %c16 : !a
  tce.sqmma.mma %acc, %a, %b order row, col accumulate %keep negate_b : !acc, !a, !b
  tce.commit
  tce.wait pending 1
  return
}
