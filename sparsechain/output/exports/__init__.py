"""A chain in the formats of other programs."""

from sparsechain.output.exports.writing import export

__all__ = ["export"]
