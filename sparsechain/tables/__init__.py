"""Reading the tables that users have: languages, weights, corpora, targets and matrices."""

from sparsechain.tables.languages import read_table
from sparsechain.tables.weights import Counts, read_counts, read_weights
from sparsechain.tables.writer import write_table

__all__ = ["Counts", "read_counts", "read_table", "read_weights", "write_table"]
