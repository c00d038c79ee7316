"""The base classes and verifier rules that several dialects share."""
