"""Device memory, streams and launches, shared by the engines. Not public."""
