// RUN: musa-opt %s --lower-tce --verify-diagnostics

// expected-error @+1 {{it still lacks its barriers; run --place-barriers first, or --lower-tile}}
simt.kernel @unfinished() attributes {musa.from_tiles = "packed"} {
  tce.commit
  simt.return
}
