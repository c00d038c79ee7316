"""Two passes for musair, registered by the entry points in pyproject.toml."""
