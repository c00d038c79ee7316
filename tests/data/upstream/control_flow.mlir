func.func private @declared(i32, f32) -> (i32, f32)

func.func @structured(%c: i1, %i: index, %n: i32, %f: f32) -> f32 {
  %a = scf.if %c -> f32 {
    scf.yield %f : f32
  } else {
    scf.yield %f : f32
  } {note}
  scf.if %c {
  }
  %b = scf.for %k = %i to %i step %i iter_args(%x = %a) -> f32 {
    scf.yield %x : f32
  }
  scf.for unsigned %k = %n to %n step %n : i32 {
  }
  %w:2 = scf.while (%x = %n) : (i32) -> (i32, f32) {
    scf.condition(%c) %x, %f : i32, f32
  } do {
  ^bb0(%x: i32, %y: f32):
    scf.yield %x : i32
  }
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  scf.execute_region {
    cf.br ^next
  ^next:
    scf.yield
  } {note}
  scf.index_switch %i
  case 2 {
    scf.yield
  }
  default {
  }
  scf.parallel (%p, %q) = (%i, %i) to (%i, %i) step (%i, %i) {
    scf.reduce
  }
  %sum = scf.parallel (%p) = (%i) to (%i) step (%i) init (%f) -> f32 {
    scf.reduce(%b : f32) {
    ^bb0(%x: f32, %y: f32):
      %z = arith.addf %x, %y : f32
      scf.reduce.return %z : f32
    }
  }
  %r:2 = call @declared(%n, %sum) : (i32, f32) -> (i32, f32)
  return %r#1 : f32
}

func.func @branches(%c: i1, %n: i32) -> i32 {
  cf.assert %c, "越界 \22quoted\22"
  cf.switch %n : i32, [
    default: ^1,
    -1: ^done(%n : i32),
    7: ^1
  ]
^1:
  cf.cond_br %c, ^done(%n : i32), ^1
^done(%r: i32):
  return %r : i32
}
