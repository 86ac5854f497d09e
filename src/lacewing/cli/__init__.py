"""The `lacewing` command."""

from lacewing.cli.main import main

__all__ = ["main"]
