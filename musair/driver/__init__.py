"""Joins parsing, passes and engines. Public only through the `musair` package."""
