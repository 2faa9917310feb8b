"""Fixtures for the real programs. Plain `pytest` collects nothing here."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.real_agents.model import Model
from tests.real_agents.programs import Claude, Codex, Gemini

collect_ignore_glob = [] if os.environ.get("LEAT_TUI_REAL_AGENTS") else ["*"]


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def make(model):
    """`make(Claude)` gives that program a scratch home and project, and stops it after the test."""
    made = []
    # Not tmp_path, which is too long for the programs' sockets.
    with tempfile.TemporaryDirectory(prefix="agents-", ignore_cleanup_errors=True) as folder:

        def make(program, **options):
            made.append(program(Path(folder, str(len(made))), model, **options))
            return made[-1]

        yield make
        for program in made:
            program.stop()


@pytest.fixture
def claude(make):
    return make(Claude)


@pytest.fixture
def codex(make):
    return make(Codex)


@pytest.fixture
def gemini(make):
    return make(Gemini)
