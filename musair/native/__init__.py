"""The engine that compiles `ref` kernels to machine code. docs/architecture.md explains its design."""
