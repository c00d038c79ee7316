"""What passes change IR with: a builder, and the rewrites that several of them need."""
