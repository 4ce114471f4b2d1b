"""Commands: push."""

import typer

commands = typer.Typer()
