"""Commands: learn."""

import typer

commands = typer.Typer()
