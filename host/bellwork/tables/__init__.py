"""Reading and writing data."""

from .columns import survey
from .reader import is_live, read_chunks, read_table
from .table import ReadOptions, Table
from .writer import CsvWriter, write_csv

__all__ = [
    "CsvWriter",
    "ReadOptions",
    "Table",
    "is_live",
    "read_chunks",
    "read_table",
    "survey",
    "write_csv",
]
