"""Registers the analyses of this folder in the server under test, and in its workers."""

from pathlib import Path

from lacewing import analyses
from lacewing.analyses.registry import ANALYSES, Entry

analyses.__path__.append(str(Path(__file__).parent))
ANALYSES["inventory"] = Entry("inventory", "list what was given")
ANALYSES["broken"] = Entry("no_such_module", "fail to import")
