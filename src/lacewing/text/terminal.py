"""What a command prints. Users' text is in it, and must not act on the terminal."""

import os
import re
import sys
from typing import TextIO

from lacewing.errors import ModelError

_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def show(answer: object) -> None:
    """Print to standard output. A reader that has stopped, as `head` does, is no failure."""
    error = _write(str(answer), sys.stdout)
    if error and not isinstance(error, BrokenPipeError):
        problem = f"The output could not be printed: {error.strerror}."
        raise ModelError(None, problem, "Any folder of results is complete all the same.")


def tell(*lines: object) -> None:
    """Print to standard error. If that fails, there is nowhere to say so."""
    _write("\n".join(map(str, lines)), sys.stderr)


def _write(text: str, stream: TextIO | None) -> OSError | None:
    if stream is None:
        return None
    text = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # Python flushes again at exit
        return error
    return None
