"""What fusion and the conversion to tile kernels share: tensors as functions of an index."""
