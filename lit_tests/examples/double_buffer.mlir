// RUN: musa-opt %s --load-pass-plugin %S/../../examples/passes/double_buffer.py --double-buffer \
// RUN:   --remarks --verify-diagnostics | FileCheck %s
// CHECK-ALL RUN: musa-opt %s --load-pass-plugin %S/../../examples/passes/double_buffer.py --double-buffer    --remarks --verify-diagnostics | FileCheck %s --check-prefix=CHECK-ALL
// CHECK-ALL:      {{^}}
// CHECK-ALL-SAME: {{^}}builtin.module {{[{]$}}

// CHECK:      %[[EVEN:.+]] = simt.shared "buf"
// CHECK-NEXT: %[[ODD:.+]] = simt.shared "buf"
// CHECK-NEXT: scf.for
// CHECK:        %[[THIS:.+]] = arith.select %[[IS_ODD:.+]], %[[ODD]], %[[EVEN]]
// CHECK:        %[[OTHER:.+]] = arith.select %[[IS_ODD]], %[[EVEN]], %[[ODD]]
// CHECK:        tme.load
// CHECK:        tme.barrier_wait
// CHECK:        %[[START:.+]] = musa.pointer_of %[[OTHER]]
// CHECK:        tme.load %[[START]],
// CHECK:        memref.load %[[THIS]][%r, %t]
// CHECK-ALL-NEXT: {{^}}  simt.kernel @colsum(%[[D:[-.$0-9A-Z_a-z]+]]: !musa.tensor_desc, %[[OUT:[-.$0-9A-Z_a-z]+]]: memref<128xf32, 1>, %[[N:[-.$0-9A-Z_a-z]+]]: index) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}    %[[C0:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[C4:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BAR:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[WARPS:[-.$0-9A-Z_a-z]+]] = arith.constant 4 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[W:[-.$0-9A-Z_a-z]+]] = arith.constant 32 : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SIZE:[-.$0-9A-Z_a-z]+]] = arith.constant 2048 : i32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[ZERO:[-.$0-9A-Z_a-z]+]] = arith.constant 0.000000e+00 : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[T:[-.$0-9A-Z_a-z]+]] = simt.thread_id x : index{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[FIRST:[-.$0-9A-Z_a-z]+]] = arith.cmpi ult, %[[T]], %[[W]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}    scf.if %[[FIRST]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_init %[[BAR]] warps %[[WARPS]]{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BUF:[-.$0-9A-Z_a-z]+]] = simt.shared "buf" align 128 : memref<4x128xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[BUF_1:[-.$0-9A-Z_a-z]+]] = simt.shared "buf" align 128 : memref<4x128xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}    %[[SUM:[-.$0-9A-Z_a-z]+]] = scf.for %[[K:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[N]] step %[[C4]] iter_args(%[[ACC:[-.$0-9A-Z_a-z]+]] = %[[ZERO]]) -> (f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}      %[[V0:[-.$0-9A-Z_a-z]+]] = arith.subi %[[K]], %[[C0]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V1:[-.$0-9A-Z_a-z]+]] = arith.divui %[[V0]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[C1_1:[-.$0-9A-Z_a-z]+]] = arith.constant 1 : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V2:[-.$0-9A-Z_a-z]+]] = arith.andi %[[V1]], %[[C1_1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V3:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V2]], %[[C1_1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[BUF_2:[-.$0-9A-Z_a-z]+]] = arith.select %[[V3]], %[[BUF_1]], %[[BUF]] : memref<4x128xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V4:[-.$0-9A-Z_a-z]+]] = arith.select %[[V3]], %[[BUF]], %[[BUF_1]] : memref<4x128xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[P:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[BUF_2]] : memref<4x128xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[ROW:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[K]] : index to i32{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[C0_1:[-.$0-9A-Z_a-z]+]] = arith.constant 0 : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V5:[-.$0-9A-Z_a-z]+]] = arith.cmpi eq, %[[V1]], %[[C0_1]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.if %[[V5]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        scf.if %[[FIRST]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}          tme.load %[[P]], %[[D]] box [128, 4] at [0, %[[ROW]]] barrier %[[BAR]] bytes %[[SIZE]] : !musa.tensor_desc{{$}}
// CHECK-ALL-NEXT: {{^}}        }{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[PHASE:[-.$0-9A-Z_a-z]+]] = tme.barrier_arrive %[[BAR]]{{$}}
// CHECK-ALL-NEXT: {{^}}      tme.barrier_wait %[[BAR]] phase %[[PHASE]]{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V6:[-.$0-9A-Z_a-z]+]] = arith.subi %[[N]], %[[K]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V7:[-.$0-9A-Z_a-z]+]] = arith.cmpi ugt, %[[V6]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[V8:[-.$0-9A-Z_a-z]+]] = arith.addi %[[K]], %[[C4]] : index{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[P_1:[-.$0-9A-Z_a-z]+]] = musa.pointer_of %[[V4]] : memref<4x128xf32, 3> -> !musa.ptr<shared>{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[ROW_1:[-.$0-9A-Z_a-z]+]] = arith.index_cast %[[V8]] : index to i32{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.if %[[V7]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        scf.if %[[FIRST]] {{[{]$}}
// CHECK-ALL-NEXT: {{^}}          tme.load %[[P_1]], %[[D]] box [128, 4] at [0, %[[ROW_1]]] barrier %[[BAR]] bytes %[[SIZE]] : !musa.tensor_desc{{$}}
// CHECK-ALL-NEXT: {{^}}        }{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}      %[[S:[-.$0-9A-Z_a-z]+]] = scf.for %[[R:[-.$0-9A-Z_a-z]+]] = %[[C0]] to %[[C4]] step %[[C1]] iter_args(%[[A:[-.$0-9A-Z_a-z]+]] = %[[ACC]]) -> (f32) {{[{]$}}
// CHECK-ALL-NEXT: {{^}}        %[[V:[-.$0-9A-Z_a-z]+]] = memref.load %[[BUF_2]][%[[R]], %[[T]]] : memref<4x128xf32, 3>{{$}}
// CHECK-ALL-NEXT: {{^}}        %[[B:[-.$0-9A-Z_a-z]+]] = arith.addf %[[A]], %[[V]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}        scf.yield %[[B]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}      }{{$}}
// CHECK-ALL-NEXT: {{^}}      simt.barrier{{$}}
// CHECK-ALL-NEXT: {{^}}      scf.yield %[[S]] : f32{{$}}
// CHECK-ALL-NEXT: {{^}}    }{{$}}
// CHECK-ALL-NEXT: {{^}}    memref.store %[[SUM]], %[[OUT]][%[[T]]] : memref<128xf32, 1>{{$}}
// CHECK-ALL-NEXT: {{^}}    simt.return{{$}}
// CHECK-ALL-NEXT: {{^}}  }{{$}}
// CHECK-ALL-NEXT: {{^}}}{{$}}
// CHECK-ALL:      {{[[:space:]]}}[[NO_MORE:(.|[[:space:]])*]]
// CHECK-ALL-SAME: {{^}}[[NO_MORE]]
simt.kernel @colsum(%d: !musa.tensor_desc, %out: memref<128xf32, 1>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %bar = arith.constant 1 : i32
  %warps = arith.constant 4 : i32
  %w = arith.constant 32 : index
  %size = arith.constant 2048 : i32
  %zero = arith.constant 0.0 : f32
  %t = simt.thread_id x : index
  %first = arith.cmpi ult, %t, %w : index
  %buf = simt.shared "buf" align 128 : memref<4x128xf32, 3>
  scf.if %first {
    tme.barrier_init %bar warps %warps
  }
  simt.barrier
  %sum = scf.for %k = %c0 to %n step %c4 iter_args(%acc = %zero) -> f32 {
    %p = musa.pointer_of %buf : memref<4x128xf32, 3> -> !musa.ptr<shared>
    %row = arith.index_cast %k : index to i32
    // expected-remark @+1 {{double-buffered}}
    scf.if %first {
      tme.load %p, %d box [128, 4] at [0, %row] barrier %bar bytes %size : !musa.tensor_desc
    }
    %phase = tme.barrier_arrive %bar
    tme.barrier_wait %bar phase %phase
    %s = scf.for %r = %c0 to %c4 step %c1 iter_args(%a = %acc) -> f32 {
      %v = memref.load %buf[%r, %t] : memref<4x128xf32, 3>
      %b = arith.addf %a, %v : f32
      scf.yield %b : f32
    }
    simt.barrier
    scf.yield %s : f32
  }
  memref.store %sum, %out[%t] : memref<128xf32, 1>
  simt.return
}
