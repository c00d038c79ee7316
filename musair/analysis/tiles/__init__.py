"""Facts about tile kernels, for the passes that lay them out and distribute them."""
