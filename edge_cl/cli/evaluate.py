"""Commands: evaluate."""

import typer

commands = typer.Typer()
