"""The --web parts of run and demo."""

import os
import sys
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_cl._util.files import check_target
from edge_cl.cli import output
from edge_cl.cli.boards import interrupted_by_termination
from edge_cl.cli.events import report_events, stopped_by_dead_threads
from firmware_bridge import extras
from firmware_bridge.errors import UserError

if TYPE_CHECKING:
    from edge_cl.live import Controller
    from edge_cl.model import Model
    from edge_cl.web import Page

LOOPBACK, PORT = "127.0.0.1", 8765
UNTAUGHT_LESSONS = 2  # so that the demo's visitor has something left to teach
_PANEL = "The page"

WebOption = Annotated[
    bool, typer.Option("--web", help="Serve a page to watch and teach.", rich_help_panel=_PANEL)
]
WebHostOption = Annotated[
    str,
    typer.Option(
        metavar="ADDRESS",
        help="0.0.0.0 lets a phone in, through a link with a token.",
        rich_help_panel=_PANEL,
    ),
]
WebPortOption = Annotated[
    int, typer.Option(min=0, max=65535, help="0 picks a free one.", rich_help_panel=_PANEL)
]
WebTokenOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Keep the token in this file, so that the link outlives a restart.",
        rich_help_panel=_PANEL,
    ),
]


def check(web: bool, host: str, port: int, token_file: Path | None = None) -> None:
    """Refuse what cannot work before a board is started or a model is replaced."""
    if web:
        for package in ("starlette", "uvicorn", "segno"):  # not loaded while a model is opened
            if not find_spec(package):
                extras.load(package)
        access = extras.load("edge_cl.web.access")
        access.listen(host, port).close()
        if token_file:
            access.kept_token(token_file)
    elif (host, port, token_file) != (LOOPBACK, PORT, None):
        raise UserError(
            "--web-host, --web-port and --web-token place the page; add --web, or leave them out."
        )


def serve(controller: "Controller", host: str, port: int, token_file: Path | None = None) -> "Page":
    """Start the page and say where it is."""
    from edge_cl.web import Page
    from edge_cl.web.access import kept_token

    simulation = getattr(controller.source, "simulation", None)
    page = Page(controller, host, port, simulation, kept_token(token_file) if token_file else None)
    on_terminal = sys.stderr and sys.stderr.isatty()
    if page.token and on_terminal:
        print(page.qr_code(), file=sys.stderr)
    for link in page.links:  # a token that lasts stays out of logs
        output.note(
            f"The page: {link.partition('?')[0] if token_file and not on_terminal else link}"
        )
    if page.token:
        output.note("Whoever has the token can change the model, and it travels unencrypted.")
        kept = f"It is kept in {token_file}."
        output.note(kept if token_file else "To keep it over a restart, add --web-token FILE.")
    return page


def demo(
    seed: int,
    out: Path | None,
    overwrite: bool,
    host: str,
    port: int,
    token_file: Path | None,
    as_json: bool,
) -> None:
    """All of `demo --web`. It carries on with an `out` that exists."""
    import tempfile
    import webbrowser

    from edge_cl.learner import Learner
    from edge_cl.live import Controller
    from edge_cl.live.judge import signal_needed
    from firmware_bridge.simulated import SimulatedSource
    from firmware_bridge.simulator import GESTURES, Simulation

    with suppress(KeyboardInterrupt), interrupted_by_termination(), ExitStack() as stack:
        out = out or Path(stack.enter_context(tempfile.TemporaryDirectory()), "demo.ecl")
        if out.is_file() and not overwrite:
            learner = Learner.open(out)
            if signal_needed(learner.model) not in (None, "points") or learner.model.sensor.board:
                raise UserError(f"{out} is not for the simulated radar; name another file.")
            output.note(f"Carrying on with {out}.")
        else:
            check_target(out, overwrite)
            model = _partly_taught(seed)
            learner = Learner.create(out, model, "with simulated gestures", overwrite=overwrite)
        simulation = Simulation(seed, gestures=())
        for name in [name for name in learner.classes if name in GESTURES][:3]:
            simulation.perform(name)
        controller = stack.enter_context(Controller(learner, SimulatedSource(simulation)))
        stack.enter_context(stopped_by_dead_threads(controller))
        output.note("The radar and the person are simulated.")
        page = stack.enter_context(serve(controller, host, port, token_file))
        # With no screen, webbrowser would start a text browser in this terminal.
        has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
        if has_screen and sys.stderr.isatty():
            webbrowser.open(page.links[0])
        report_events(controller, as_json)


def _partly_taught(seed: int) -> "Model":
    from edge_cl.demo import LESSONS, lessons

    with output.progress("Teaching (the first run also compiles)") as advance:
        taught = range(1, len(LESSONS) - UNTAUGHT_LESSONS + 1)
        for number, stage in zip(taught, lessons(seed), strict=False):
            advance(number, len(taught))
            model = stage.model
    return model
