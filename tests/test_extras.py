import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from lacewing import ModelError
from lacewing.extras import require

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
    "optional-dependencies"
]


@pytest.mark.parametrize("extra", re.findall(r"\w+", EXTRAS["all"][0])[1:])
def test_a_missing_extra_gives_a_command_that_installs_it_here(extra):
    with pytest.raises(ModelError, match="needs no_such_module") as caught:
        require(extra, "json", "no_such_module")
    words = shlex.split(str(caught.value).partition(f"Install the {extra} extra:")[2])
    assert words[:4] == ["pip", "--python", sys.executable, "install"]
    assert {word.replace(".", "-") for word in words[4:]} == {
        package.replace(".", "-") for package in EXTRAS[extra]
    }
