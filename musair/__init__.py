"""A multi-level IR compiler framework for Moore Threads MUSA GPUs."""
