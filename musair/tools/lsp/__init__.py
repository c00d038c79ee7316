"""musa-lsp: a language server for IR.

Two processes share the work. The server speaks the protocol and holds the open files. Its worker
runs all that needs a dialect, and so all of a plugin's code, which may print, hang or crash. Each
job of the worker is a function of a file's text, so a new worker can take over at any time.
"""
