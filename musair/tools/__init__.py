"""The commands: arguments and printing only. Not public as Python."""
