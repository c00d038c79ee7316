"""MUSA C++: the importer, the emitter, the headers and the C side of libmusart."""
