"""The engine that compiles `ref` kernels to machine code. docs/native.md explains its design."""
