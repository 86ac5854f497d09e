"""Optional dependencies."""

from importlib.util import find_spec

from lacewing.errors import ModelError


def require(extra: str, *modules: str) -> None:
    """Call before importing `modules`, which the extra installs."""
    for module in modules:
        if find_spec(module) is None:
            raise ModelError(
                None,
                f"This needs {module}, which is not installed.",
                f"In Lacewing's folder, run: pip install '.[{extra}]'",
            )
