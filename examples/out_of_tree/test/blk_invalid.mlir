// RUN: musa-opt %s --split-input-file --verify-diagnostics

simt.kernel @backwards(%v: f32) {
  // expected-error @+1 {{'by' cannot be negative, got -1}}
  %r = blk.rotate %v by -1 : f32 -> f32
  simt.return
}
// -----
simt.kernel @wide(%v: i64) {
  // expected-error @+1 {{it rotates i32 or f32, got i64}}
  %r = blk.rotate %v by 1 : i64 -> i64
  simt.return
}
// -----
func.func @on_the_host(%v: f32) {
  // expected-error @+1 {{'blk.rotate' is device code}}
  %r = blk.rotate %v by 1 : f32 -> f32
  return
}
