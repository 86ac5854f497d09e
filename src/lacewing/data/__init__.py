"""Data and initial values, from files in any common format or from Python objects."""

from lacewing.data.dataset import Data
from lacewing.data.levels import number_levels
from lacewing.data.reading import DataSource, read_data
from lacewing.data.source import read_source

__all__ = ["Data", "DataSource", "number_levels", "read_data", "read_source"]
