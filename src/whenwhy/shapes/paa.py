"""Moved to `sax`."""

from whenwhy.shapes.sax import block_means

__all__ = ["block_means"]
