"""Commands: run and set, and the live parts of learn and eval."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge_cl.cli import output, page
from edge_cl.cli.boards import (
    CfgOption,
    CommandPortOption,
    SourceOption,
    interrupted_by_termination,
)
from edge_cl.cli.output import JsonOption, ModelArgument
from firmware_bridge.errors import UserError

if TYPE_CHECKING:
    from edge_cl.live import Controller, Event

commands = typer.Typer()
PUSHES = "Receiving pushes"


@commands.command()
def run(
    model: ModelArgument,
    source: SourceOption,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="The least confidence to report, for this run alone."),
    ] = None,
    cfg: CfgOption = None,
    command_port: CommandPortOption = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="PORT", help="A serial port, or socket://HOST:PORT.", rich_help_panel=PUSHES
        ),
    ] = None,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The secret shared with `push`.", rich_help_panel=PUSHES),
    ] = None,
    listen_baud: Annotated[
        int, typer.Option(min=1, help="The rate of that port.", rich_help_panel=PUSHES)
    ] = 115200,
    web: page.WebOption = False,
    web_host: page.WebHostOption = page.LOOPBACK,
    web_port: page.WebPortOption = page.PORT,
    as_json: JsonOption = False,
) -> None:
    """Report gestures and changes of state as they happen, until Ctrl-C.

    Lessons and undos take effect at once, from whichever terminal they come.

    Example: edge-cl run gestures.ecl --source ti:/dev/ttyACM1 --json
    """
    from edge_cl.live import Controller

    if key is not None and listen is None:
        raise UserError("--key protects pushes; add --listen PORT, or leave it out.")
    page.check(web, web_host, web_port)
    with (
        suppress(KeyboardInterrupt, BrokenPipeError),
        interrupted_by_termination(),
        ExitStack() as stack,
    ):
        stack.enter_context(_status_notes())
        controller = stack.enter_context(
            Controller.open(model, source, threshold=threshold, cfg=cfg, command_port=command_port)
        )
        if listen is not None:
            from edge_cl.sync import Listener

            def on_change(summary: str) -> None:
                controller.refresh()
                if summary:
                    output.note(summary)

            stack.enter_context(
                Listener(model, listen, key, listen_baud, on_change, controller.vet)
            )
            output.note(f"Listening for pushes on {listen}.")
        if web:
            stack.enter_context(page.serve(controller, web_host, web_port))
        report_events(controller, as_json)


def report_events(controller: "Controller", as_json: bool) -> None:
    """Print each event until the source ends, then how the link fared."""
    names = list(controller.judge.reportable)
    if not names and not controller.source.is_live:
        raise UserError("The model knows no classes yet; teach it with `edge-cl learn`.")
    if controller.source.is_live:
        from edge_cl.review import listed

        what = listed(names, 12) or "nothing yet; teach it with `edge-cl learn`"
        output.note(f"Watching for {what}. Ctrl-C stops.")
    try:
        for event in controller:
            output.result(as_json, event.record(), _line(event, len(controller.model.tasks) > 1))
    finally:
        health = controller.source.health
        output.note(f"{health.frames} frames, {health.damaged} damaged, {health.dropped} dropped.")


def _line(event: "Event", with_task: bool) -> str:
    label = event.label or "no known state"
    label = f"now {label}" if event.kind == "state" else label
    label = f"{event.task}: {label}" if with_task else label
    return f"{event.time_s:8.1f} s  {event.confidence:4.0%}  {label}"


@contextmanager
def _status_notes() -> Iterator[None]:
    """Show what the controller says of model changes."""

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            output.note(record.getMessage())

    log, notes = logging.getLogger("edge_cl.live"), Notes()
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        yield
    finally:
        log.removeHandler(notes)


@commands.command("set")
def configure(
    model: ModelArgument,
    zone: Annotated[
        str | None,
        typer.Option(metavar="BOX", help="XMIN,XMAX,YMIN,YMAX,ZMIN,ZMAX in metres, or none."),
    ] = None,
    tilt: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="How far down the board looks.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="The least confidence to report.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Store a detection zone, the board's tilt or the threshold in a model, or show them.

    x is to the board's right, y ahead and z up. `undo` takes a change back.

    Example: edge-cl set gestures.ecl --zone=-1,1,0.3,2.5,-1,1 --tilt 15
    """
    from edge_cl.learner import Learner
    from edge_cl.live.judge import checked_threshold, threshold_of

    learner = Learner.open(model)
    scene = learner.model.scene
    changes: dict[str, Any] = {}
    if zone is not None or tilt is not None:
        if not learner.model.awaits_signal and learner.model.pretrained.encoder.signal != "points":
            raise UserError("A zone and a tilt act on points, which this model does not read.")
        scene = scene if zone is None else replace(scene, zone=_box(zone))
        scene = scene if tilt is None else replace(scene, tilt_deg=tilt)
        changes["scene"] = asdict(scene)
    if threshold is not None:
        changes["threshold"] = checked_threshold(threshold)
    if changes:
        learner.configure(**changes)
    threshold = threshold_of(learner.model)
    box = "x {:g} to {:g}, y {:g} to {:g}, z {:g} to {:g} m"
    output.result(
        as_json,
        asdict(scene) | {"threshold": threshold},
        f"zone       {box.format(*scene.zone) if scene.zone else 'everywhere'}",
        f"tilt       {scene.tilt_deg:g} degrees down",
        f"threshold  {threshold:g}",
    )


def _box(text: str) -> tuple[float, ...] | None:
    try:
        return None if text.lower() == "none" else tuple(map(float, text.split(",")))
    except ValueError:
        return ()  # which the scene refuses, with an example


def evaluate_stream(
    model: Path, data: Path, threshold: float | None, as_json: bool, cfg: str | Path | None
) -> None:
    """All of `eval --stream`."""
    from edge_cl.learner import Learner
    from edge_cl.live.acceptance import Tally, evaluate_streams

    with output.progress(f"Playing {data}") as advance:
        tallies = evaluate_streams(Learner.open(model).model, data, threshold, cfg, advance)
    total = sum(tallies.values(), Tally()).record()
    per_class = {label: tally.record() for label, tally in tallies.items()}
    counts = ("performed", "hits", "duplicates", "wrong", "missed", "false_events")
    rows = [[label, *(row[count] for count in counts)] for label, row in per_class.items()]
    lines = output.table(["class", *(f">{c.replace('_', ' ')}" for c in counts)], rows)
    if total["performed"]:
        lines.append(f"{total['hit_rate']:.1%} of {total['performed']} reported once and rightly.")
    if total["delay_s"] is not None:
        lines.append("Delay {delay_s:.1f} s (median), {delay_p95_s:.1f} s (p95).".format(**total))
    low, high = total["false_events_per_minute_interval"]
    lines.append(
        f"{total['false_events']} false events in {total['seconds'] / 60:.1f} minutes: "
        f"{total['false_events_per_minute']:.2f} a minute (95% interval {low:.2f} to {high:.2f})."
    )
    if total["unmarked"]:
        lines.append(
            f"{total['unmarked']} reports of the right class fell where no pause marks a "
            "repetition, and are not counted; FILE.truth.json can mark them."
        )
    output.result(as_json, total | {"per_class": per_class}, *lines)
