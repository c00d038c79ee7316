"""Functions of the last level in the form that both engines run."""
