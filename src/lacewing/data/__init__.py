"""Data and initial values, from files in any common format or from Python objects."""

from lacewing.data.dataset import Data
from lacewing.data.levels import number_levels
from lacewing.data.reading import DataSource, TableSource, read_data, read_table
from lacewing.data.source import read_source
from lacewing.data.table import Table

__all__ = [
    "Data",
    "DataSource",
    "Table",
    "TableSource",
    "number_levels",
    "read_data",
    "read_source",
    "read_table",
]
