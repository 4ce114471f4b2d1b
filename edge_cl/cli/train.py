"""Commands: train."""

import typer

commands = typer.Typer()
