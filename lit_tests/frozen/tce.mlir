// RUN: musa-opt %s -o %t && FileCheck %s < %t
// RUN: musa-opt %s --mlir-print-op-generic | musa-opt | diff %t -
// RUN: %if mlir-opt %{ musa-opt %s --mlir-print-op-generic | mlir-opt --allow-unregistered-dialect --mlir-print-op-generic | musa-opt | FileCheck %s %}

// Released syntax: add to this file, and change nothing in it.

func.func @wmma(%p: !musa.ptr<global>, %n: i32, %zero: f32) attributes {musa.device} {
  // CHECK: %{{.+}} = tce.wmma.load %{{.+}} ldm %{{.+}} : !musa.ptr<global> -> !tce.fragment<a, 16x16x32, f16, row>
  %a = tce.wmma.load %p ldm %n : !musa.ptr<global> -> !tce.fragment<a, 16x16x32, f16, row>
  // CHECK: %{{.+}} = tce.wmma.load %{{.+}} ldm %{{.+}} : !musa.ptr<global> -> !tce.fragment<b, 16x16x32, i4, col>
  %b = tce.wmma.load %p ldm %n : !musa.ptr<global> -> !tce.fragment<b, 16x16x32, i4, col>
  // CHECK: %{{.+}} = tce.wmma.load %{{.+}} ldm %{{.+}} order col : !musa.ptr<global> -> !tce.fragment<acc, 16x16x32, f32>
  %c = tce.wmma.load %p ldm %n order col : !musa.ptr<global> -> !tce.fragment<acc, 16x16x32, f32>
  // CHECK: %{{.+}} = tce.wmma.fill %{{.+}} : f32 -> !tce.fragment<acc, 16x16x32, f32>
  %empty = tce.wmma.fill %zero : f32 -> !tce.fragment<acc, 16x16x32, f32>
  // CHECK: %{{.+}} = tce.wmma.mma %{{.+}}, %{{.+}}, %{{.+}} : !tce.fragment<a, 16x16x32, f16, row>, !tce.fragment<b, 16x16x32, i4, col>, !tce.fragment<acc, 16x16x32, f32>
  %d = tce.wmma.mma %a, %b, %c : !tce.fragment<a, 16x16x32, f16, row>, !tce.fragment<b, 16x16x32, i4, col>, !tce.fragment<acc, 16x16x32, f32>
  // CHECK: %{{.+}} = tce.wmma.to_vector %{{.+}} : !tce.fragment<acc, 16x16x32, f32> -> vector<8xf32>
  %x = tce.wmma.to_vector %d : !tce.fragment<acc, 16x16x32, f32> -> vector<8xf32>
  // CHECK: %{{.+}} = tce.wmma.from_vector %{{.+}} : vector<8xf32> -> !tce.fragment<acc, 16x16x32, f32>
  %e = tce.wmma.from_vector %x : vector<8xf32> -> !tce.fragment<acc, 16x16x32, f32>
  // CHECK: tce.wmma.store %{{.+}}, %{{.+}} ldm %{{.+}} order row : !tce.fragment<acc, 16x16x32, f32>, !musa.ptr<global>
  tce.wmma.store %e, %p ldm %n order row : !tce.fragment<acc, 16x16x32, f32>, !musa.ptr<global>
  return
}

func.func @sqmma(%tile: !musa.ptr<shared>, %p: !musa.ptr<global>, %storage: !musa.ptr<local>, %n: i32, %zero: i32, %keep: i1) attributes {musa.device} {
  // CHECK: %{{.+}} = tce.accumulator : !tce.acc<sqmma, 32x32x32, i32>
  %acc = tce.accumulator : !tce.acc<sqmma, 32x32x32, i32>
  // CHECK: %{{.+}} = tce.accumulator_at %{{.+}} : !tce.acc<sqmma, 32x32x32, i32>
  %other = tce.accumulator_at %storage : !tce.acc<sqmma, 32x32x32, i32>
  // CHECK: tce.fill %{{.+}}, %{{.+}} : !tce.acc<sqmma, 32x32x32, i32>, i32
  tce.fill %acc, %zero : !tce.acc<sqmma, 32x32x32, i32>, i32
  // CHECK: %{{.+}} = tce.sqmma.desc %{{.+}} stride %{{.+}} granularity %{{.+}} : !tce.desc<sqmma, a, ui8>
  %a = tce.sqmma.desc %tile stride %n granularity %n : !tce.desc<sqmma, a, ui8>
  // CHECK: %{{.+}} = tce.sqmma.desc %{{.+}} stride %{{.+}} granularity %{{.+}} : !tce.desc<sqmma, b, ui8>
  %b = tce.sqmma.desc %tile stride %n granularity %n : !tce.desc<sqmma, b, ui8>
  // CHECK: tce.sqmma.mma %{{.+}}, %{{.+}}, %{{.+}} order row, col : !tce.acc<sqmma, 32x32x32, i32>, !tce.desc<sqmma, a, ui8>, !tce.desc<sqmma, b, ui8>
  tce.sqmma.mma %acc, %a, %b order row, col : !tce.acc<sqmma, 32x32x32, i32>, !tce.desc<sqmma, a, ui8>, !tce.desc<sqmma, b, ui8>
  // CHECK: tce.sqmma.mma %{{.+}}, %{{.+}}, %{{.+}} order col, row from %{{.+}} accumulate %{{.+}} negate_a negate_b : !tce.acc<sqmma, 32x32x32, i32>, !tce.desc<sqmma, a, ui8>, !tce.desc<sqmma, b, ui8>
  tce.sqmma.mma %acc, %a, %b order col, row from %other accumulate %keep negate_a negate_b : !tce.acc<sqmma, 32x32x32, i32>, !tce.desc<sqmma, a, ui8>, !tce.desc<sqmma, b, ui8>
  // CHECK: tce.commit
  tce.commit
  // CHECK: tce.wait pending 1
  tce.wait pending 1
  // CHECK: tce.wait
  tce.wait
  // CHECK: %{{.+}} = tce.read %{{.+}} : !tce.acc<sqmma, 32x32x32, i32> -> vector<8xi32>
  %x = tce.read %acc : !tce.acc<sqmma, 32x32x32, i32> -> vector<8xi32>
  // CHECK: tce.write %{{.+}}, %{{.+}} : !tce.acc<sqmma, 32x32x32, i32>, vector<8xi32>
  tce.write %other, %x : !tce.acc<sqmma, 32x32x32, i32>, vector<8xi32>
  // CHECK: tce.store %{{.+}}, %{{.+}} ldm %{{.+}} order col : !tce.acc<sqmma, 32x32x32, i32>, !musa.ptr<global>
  tce.store %acc, %p ldm %n order col : !tce.acc<sqmma, 32x32x32, i32>, !musa.ptr<global>
  return
}

func.func @conv(%tile: !musa.ptr<shared>, %conv: !musa.conv_params, %acc: !tce.acc<conv, 64x32x16, f32>) attributes {musa.device} {
  // CHECK: %{{.+}} = tce.conv.desc %{{.+}} : !tce.desc<conv, a, bf16>
  %a = tce.conv.desc %tile : !tce.desc<conv, a, bf16>
  // CHECK: %{{.+}} = tce.conv.desc %{{.+}} : !tce.desc<conv, b, bf16>
  %b = tce.conv.desc %tile : !tce.desc<conv, b, bf16>
  // CHECK: tce.conv.mma %{{.+}}, %{{.+}}, %{{.+}} params %{{.+}} negate_b : !tce.acc<conv, 64x32x16, f32>, !tce.desc<conv, a, bf16>, !tce.desc<conv, b, bf16>
  tce.conv.mma %acc, %a, %b params %conv negate_b : !tce.acc<conv, 64x32x16, f32>, !tce.desc<conv, a, bf16>, !tce.desc<conv, b, bf16>
  return
}
