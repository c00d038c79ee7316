"""What several test files use: program writers, oracles and ways to run."""
