"""Facts about MUSA GPUs as plain data and functions, with no IR."""
