// RUN: musa-translate --import-musa %s | musa-opt | FileCheck %s
#include <musa_pipeline.h>

// CHECK-LABEL: simt.kernel @orders(
// CHECK:       simt.atomic add %{{.+}}, %n :
// CHECK:       simt.atomic max %{{.+}}, %n scope block :
// CHECK:       simt.atomic_cas %{{.+}}, %n, %n scope system :
// CHECK:       simt.atomic or %{{.+}}, %n scope system order release :
// CHECK:       simt.atomic_cas {{.+}} scope block order acq_rel :
// CHECK:       simt.store %n, %{{.+}} order relaxed :
// CHECK:       simt.load %{{.+}} scope system order acquire :
// CHECK-NEXT:  simt.fence system order acquire
// CHECK-NEXT:  simt.fence block order release
// CHECK-NEXT:  simt.return
__global__ void orders(int* p, int n) {
  atomicAdd(p, n);
  atomicMax_block(p, n);
  atomicCAS_system(p, n, n);
  __atomic_fetch_or(p, n, __ATOMIC_RELEASE);
  int expected = 0;
  __scoped_atomic_compare_exchange_n(p, &expected, n, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
  __scoped_atomic_store_n(p, n, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  __atomic_load_n(p, __ATOMIC_ACQUIRE);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  __scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

// CHECK-LABEL: simt.kernel @copies(
// CHECK:       simt.copy_async %{{.+}}, %{{.+}} bytes 16{{$}}
// CHECK:       simt.copy_async %{{.+}}, %{{.+}} bytes 8 reads %
// CHECK-NEXT:  simt.copy_commit
// CHECK-NEXT:  simt.copy_wait pending 2
// CHECK-NEXT:  simt.copy_async %{{.+}}, %{{.+}} bytes 32 align 4
// CHECK-NEXT:  simt.copy_wait{{$}}
__global__ void copies(int* p, int zeros) {
  __shared__ int cells[8];
  __pipeline_memcpy_async(cells, p, 16);
  __pipeline_memcpy_async(cells, p, 8, zeros);
  __pipeline_commit();
  __pipeline_wait_prior(2);
  __musa_memcpy_g2s(cells, p, 32, 0);
  __musa_memcpy_g2s_wait();
}
