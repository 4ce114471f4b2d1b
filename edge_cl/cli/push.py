"""Commands that talk to a running device: `push` and `pull`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_cl.cli.output import JsonOption, OverwriteOption, progress, result
from firmware_bridge.errors import UserError

if TYPE_CHECKING:
    from edge_cl.sync import Pushed, Status

commands = typer.Typer()
PortOption = Annotated[
    str,
    typer.Option("--port", metavar="PORT", help="A serial port, or socket://HOST:PORT with --key."),
]
KeyOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The secret that the device was started with.")
]
BaudOption = Annotated[int, typer.Option(min=300, help="The same rate as the device's.")]
TimeoutOption = Annotated[
    float, typer.Option(min=0.1, metavar="SECONDS", help="How long a silence to wait out.")
]


@commands.command()
def push(
    port: PortOption,
    model: Annotated[
        Path | None, typer.Argument(metavar="MODEL", help="The model whose lessons to send.")
    ] = None,
    status: Annotated[bool, typer.Option("--status", help="Say what the device runs.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last push.")] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Go ahead even if it costs the device's own lessons.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Make the device's model this one, without merging.")
    ] = False,
    key: KeyOption = None,
    baud: BaudOption = 115_200,
    timeout: TimeoutOption = 20.0,
    as_json: JsonOption = False,
) -> None:
    """Send a model's new lessons to a device that runs with --listen. It keeps its own.

    Example: edge-cl push radar.ecl --port /dev/ttyUSB0
    """
    if status + undo + replace > 1:
        raise UserError("--status, --undo and --replace exclude one another; give one.")
    if not (model or status or undo):
        raise UserError("There is nothing to push; give a MODEL, or --status or --undo.")
    from edge_cl.sync import connect

    with progress(f"Talking to {port}") as advance:  # noqa: SIM117
        with connect(port, key, baud, timeout, advance) as device:
            if status:
                running = device.status()
                record, lines = asdict(running), _status_lines(running)
            elif undo:
                undone, running = device.undo(force=force)
                record = asdict(running) | {"undone": asdict(undone)}
                lines = [f"Undid '{undone.title}'.", *_status_lines(running)]
            elif model:
                pushed = device.push(model, force=force, replace=replace)
                record, lines = asdict(pushed), _push_lines(pushed)
    result(as_json, record, *lines)


@commands.command()
def pull(
    port: PortOption,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to make.")],
    key: KeyOption = None,
    baud: BaudOption = 115_200,
    timeout: TimeoutOption = 20.0,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Copy the model of a device that runs with --listen, as a backup or to hand on.

    Example: edge-cl pull --port /dev/ttyUSB0 --out backup.ecl
    """
    from edge_cl.sync import connect

    with progress(f"Pulling from {port}") as advance:  # noqa: SIM117
        with connect(port, key, baud, timeout, advance) as device:
            names = device.pull(out, overwrite=overwrite).names
    result(
        as_json, {"model": str(out), "classes": names}, f"Saved {out}, which knows {_all(names)}."
    )


def _status_lines(status: "Status") -> list[str]:
    return [
        f"The device runs version {status.version.number} ({status.version.title}).",
        f"Classes: {_all(status.classes)}",
        f"Strategy: {status.strategy}",
        f"Trunk: {status.fingerprint[:12]}",
    ]


def _push_lines(pushed: "Pushed") -> list[str]:
    sent = "the whole learned state" if pushed.whole else "what the device lacked"
    done = f"Sent {sent} ({pushed.bytes / 1000:,.0f} kB) in {pushed.seconds:.1f} s."
    return [
        done if pushed.changed else "The device has taken every step of this model already.",
        f"It runs version {pushed.version}, which knows {_all(pushed.classes)}.",
        *([f"It kept its own lessons on {_all(pushed.kept)}."] if pushed.kept else []),
        *(
            [f"It lost its own lessons on {_all(pushed.lost)}; --undo restores them."]
            * bool(pushed.lost)
        ),
    ]


def _all(names: list[str]) -> str:
    return ", ".join(names) or "no classes"
