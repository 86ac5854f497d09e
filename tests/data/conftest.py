import pytest

from lacewing.data import read_data
from lacewing.errors import ModelError


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads each text from a file of its own: a.txt, b.txt and so on."""
    monkeypatch.chdir(tmp_path)

    def read(*texts):
        names = [f"{letter}.txt" for letter in "abcd"[: len(texts)]]
        for name, text in zip(names, texts, strict=True):
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_data(names)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*texts):
        with pytest.raises(ModelError) as caught:
            read(*texts)
        return str(caught.value)

    return refusal
