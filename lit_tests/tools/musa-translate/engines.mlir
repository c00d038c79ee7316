// RUN: musa-translate --emit-musa %s | FileCheck %s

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
