"""The Python side of libmusart: a child of a C++ program that does the work of its calls."""
