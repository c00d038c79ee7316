// RUN: musa-opt %s --lower-tme --verify-diagnostics

// expected-error @+1 {{it still lacks its barriers; run --place-barriers first, or --lower-tile}}
simt.kernel @unfinished() attributes {musa.from_tiles = "packed"} {
  tme.store_commit
  simt.return
}
