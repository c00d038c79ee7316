"""Two passes and a dialect for musair, registered by the entry points in pyproject.toml."""
