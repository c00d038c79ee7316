"""The means to change xDSL, and all that changes its core.

Importing `definitions`, `literals` or `core` applies those patches.
docs/reference/patches.md lists them all.
"""
