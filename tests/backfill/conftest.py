import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Default places, and the cache of what was read, start empty."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "archive"


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files that this process parses, in order."""
    from logbridge.loading import load

    names, read_chain = [], load.read_chain

    def recording(groups, *settings, **named):
        names.extend(file.name for group in groups for file in group)
        return read_chain(groups, *settings, **named)

    monkeypatch.setattr(load, "read_chain", recording)
    return names
