"""The passes, one to a module or folder, and the standard pipeline."""

from musair.rewrite.remarks import remark

__all__ = ["remark"]
