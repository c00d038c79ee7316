"""Plumbing that knows nothing of IR: text files, graphs and the cache."""
