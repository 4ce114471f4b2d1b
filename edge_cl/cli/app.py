"""The `edge-cl` command. Command modules import heavy libraries only inside their functions."""

import sys

import typer

from edge_cl.cli import boards, compare, demo, evaluate, learn, live, manage, profile, push, train
from firmware_bridge.errors import UserError

app = typer.Typer(
    help="Teach a deployed radar new classes, on the device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (demo, train, learn, evaluate, live, manage, boards, push, compare, profile):
    app.add_typer(module.commands)


def main() -> None:
    try:
        app()
    except UserError as error:
        print(f"edge-cl: {error}", file=sys.stderr)
        sys.exit(2)
