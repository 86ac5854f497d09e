"""From a file's bytes to its text."""

import os
from pathlib import Path

from lacewing.errors import ModelError, Source

_BINARY_FORMATS = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): (
        "a spreadsheet, a document or an archive",
        "Save the table as CSV, or the text as plain text.",
    ),
    (b"CDOo",): ("a BUGS compound document (.odc)", "Save it from BUGS as plain text (.txt)."),
    (b"\x1f\x8b", b"\xfd7zXZ", b"RDX2\n", b"RDX3\n", b"X\n\x00"): (
        "a compressed file or saved R objects",
        "Unpack it, or write it from R with dump() or write.csv().",
    ),
    (b"%PDF",): ("a PDF", "Copy the text into a plain text file."),
}
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read_source(path: str | os.PathLike[str]) -> Source:
    """The text of a file, with every line ending as "\\n"."""
    name = os.fspath(path)
    return as_source(name, read_bytes(name))


def read_bytes(name: str) -> bytes:
    try:
        if Path(name).is_dir():
            raise ModelError(name, "This is a folder, not a file.")
        return Path(name).read_bytes()
    except FileNotFoundError:
        raise ModelError(name, "There is no such file.") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise ModelError(name, f"The file cannot be read: {reason}.") from None


def as_source(name: str, content: bytes) -> Source:
    for signatures, (kind, advice) in _BINARY_FORMATS.items():
        if content.startswith(signatures):
            raise ModelError(name, f"This is {kind}, not a text file.", advice)
    text = decode(content)
    if text is None or "\0" in text:
        raise ModelError(name, "This is not a text file.", "Save it as plain text, in UTF-8.")
    text = text.removesuffix("\x1a")
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n"))


def decode(content: bytes) -> str | None:
    """With no sample to judge as prose, the first of the encodings that fits is taken."""
    from charset_normalizer import from_bytes

    best = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return None if best is None else str(best)
