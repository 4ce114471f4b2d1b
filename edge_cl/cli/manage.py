"""Commands: manage."""

import typer

commands = typer.Typer()
