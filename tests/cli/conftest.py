from types import SimpleNamespace

import pytest

from rfcdesign.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `rfcdesign` with the given arguments in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=captured.out, err=captured.err)

    return command
