"""Everything that mends or completes xDSL."""
