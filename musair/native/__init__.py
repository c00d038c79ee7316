"""The engine that compiles `ref` kernels to machine code. See docs/architecture.md."""
