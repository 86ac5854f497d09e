"""The data files of Stata, SPSS and SAS."""

import pickle
import re
import subprocess
import sys
from typing import Any

import numpy as np

from lacewing.data import readstat_process
from lacewing.data.cells import Numbers, date_label, number_label
from lacewing.data.columns import Column
from lacewing.data.limits import MOST_CELLS, verify_cells
from lacewing.data.packing import reading_as
from lacewing.data.table import Table

# Each format's first bytes, what to call it, and pyreadstat's name for it.
FORMATS = [
    (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "a Stata file", "dta"),
    (rb"\$FL[23]", "an SPSS file", "sav"),
    (rb"\x00{12}\xc2\xea\x81\x60", "a SAS file", "sas7bdat"),
    (rb"HEADER RECORD\*{7}LIB", "a SAS transport file", "xport"),
]
_ZERO_PADDED = re.compile(r"(?:%0|N|Z)(\d{1,2})(?:\.0?[fg]?)?")  # %05.0f, N5 and Z5.


def read_statistical(name: str, content: bytes, kind: str, suffix: str) -> Table:
    """User-defined and special missing values, such as Stata's .a, are all missing."""
    with reading_as(name, kind):
        command = [sys.executable, "-P", readstat_process.__file__, suffix, str(MOST_CELLS)]
        child = subprocess.run(command, input=content, capture_output=True)
        if child.returncode:
            said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ValueError(said if child.returncode == 1 else "")
        cells, stored, about = pickle.loads(child.stdout)
        verify_cells(name, cells)
        return Table(
            name, [_column(each, stored.pop(each), about) for each in list(stored) if each]
        )


def _column(heading: str, stored: Any, about: Any) -> Column:
    storage = about["readstat_variable_types"][heading]
    if storage == "string":
        return Column(heading, [cell or "" for cell in stored], is_typed=True)
    if hasattr(next((cell for cell in stored if cell is not None), None), "isoformat"):
        return Column(heading, ["" if cell is None else date_label(cell) for cell in stored])
    values = np.array(stored, np.float64)
    if storage == "float":
        values = _as_typed(values)
    labels = {
        float(code): label.strip()
        for code, label in about["variable_value_labels"].get(heading, {}).items()
        if not isinstance(code, str)
    }
    if padded := _ZERO_PADDED.fullmatch(about["original_variable_types"][heading] or ""):
        codes = np.unique(values[~np.isnan(values)]).tolist()
        cells = {code: number_label(code).zfill(int(padded[1])) for code in codes}
        if not labels:
            return Column(heading, [cells.get(value, "") for value in values.tolist()])
    return Column(heading, values, value_labels=labels)


def _as_typed(values: Numbers) -> Numbers:
    """Stata keeps 0.1 in four bytes, as 0.10000000149. Its shortest spelling is what was meant."""
    distinct, positions = np.unique(values, return_inverse=True)
    shortest = distinct.astype(np.float32).astype(str).astype(np.float64)
    return np.where(distinct == np.round(distinct), distinct, shortest)[positions]
