"""Ops, types and verifiers, one module or folder per dialect."""
