"""Fixtures for every area."""

import json
from dataclasses import dataclass

import pytest

from benchmarks.data import unpacked


@pytest.fixture(scope="session")
def shared_data():
    """`shared_data("mhomeges")` is that data set's folder. Skips the test where it is absent."""

    def folder(name):
        try:
            return unpacked(name)
        except FileNotFoundError as error:
            pytest.skip(str(error))

    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one line with which a user's mistake exits 2."""
        assert self.status == 2, self.out + self.err
        assert not self.out
        return self.err.splitlines()[-1]


@pytest.fixture
def cli(capsys):
    """`cli("inspect", path, "--json")` runs a command in this process."""
    from edge_cl.cli.app import run

    def command(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return command
