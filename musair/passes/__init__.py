"""Passes, one module or folder each, named after the flag that runs it."""
