"""Writes a test's CHECK lines from what its RUN lines print.

Text is held with one character for each byte, so that a file keeps its bytes in any encoding.
"""
