"""Commands: boards."""

import typer

commands = typer.Typer()
