"""All that changes xDSL's core classes."""
