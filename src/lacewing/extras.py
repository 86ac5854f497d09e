"""Optional dependencies."""

import sys
from importlib.util import find_spec

from lacewing.errors import ModelError


def require(extra: str, *modules: str) -> None:
    """Call before importing `modules`, which the extra installs."""
    for module in modules:
        if find_spec(module) is None:
            raise ModelError(
                None,
                f"This needs {module}, which is not installed.",
                f"Install the {extra} extra: {_command(extra)}",
            )


def _command(extra: str) -> str:
    """One that works in any folder, however Lacewing was installed, and whichever pip is found."""
    from importlib.metadata import requires

    lines = (line.partition(";") for line in requires("lacewing") or ())
    packages = [f'"{package.strip()}"' for package, _, marker in lines if repr(extra) in marker]
    return f'pip --python "{sys.executable}" install {" ".join(packages)}'
