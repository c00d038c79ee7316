"""What is decided about a kernel before any code is written for it."""
