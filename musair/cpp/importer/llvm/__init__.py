"""Reads the LLVM text that clang 14 and later print at -O0."""
