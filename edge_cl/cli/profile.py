"""The command that measures a model on this device."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge_cl.cli.output import JsonOption, ModelArgument, note, progress, result, table
from firmware_bridge.errors import UserError

if TYPE_CHECKING:
    from edge_cl.profiling import Profile, Timing

commands = typer.Typer()
ENERGY = "Energy (by default from the device's own meter)"


@commands.command()
def profile(
    model: ModelArgument,
    seconds: Annotated[
        float | None, typer.Option(help="How long to repeat each stage. Default: as needed.")
    ] = None,
    meter: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="One that doctor lists.", rich_help_panel=ENERGY),
    ] = None,
    power_log: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv", help="What an external meter is logging.", rich_help_panel=ENERGY
        ),
    ] = None,
    watts: Annotated[
        float | None,
        typer.Option(help="Estimate from this power under load.", rich_help_panel=ENERGY),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Latency, CPU time, memory and energy of each stage, a prediction and a 10-take lesson.

    It needs no data and changes nothing.

    Example: edge-cl profile gestures.ecl --json > pi5.json
    """
    from edge_cl import energy, profiling
    from edge_cl.learner import Learner
    from edge_cl.profiling.run import LOGGED_S

    if sum(option is not None for option in (meter, power_log, watts)) > 1:
        raise UserError("--meter, --power-log and --watts exclude each other; give one.")
    if watts is not None and not 0 < watts < math.inf:
        raise UserError(f"--watts cannot be {watts}; give the device's power under load.")
    loaded = Learner.open(model).model
    found = energy.Survey([], []) if power_log or watts else energy.survey()
    sensor = found.chosen(meter)
    if power_log:
        energy.read_power_log(power_log)  # refuse it now rather than in a minute
        seconds = LOGGED_S if seconds is None else seconds
    with progress("Profiling") as advance:
        report = profiling.profile(loaded, meter=sensor, seconds=seconds, progress=advance)
    if watts:
        report = report.with_watts(watts)
    if power_log:
        try:
            report = report.with_trace(energy.caught_up(power_log, report.stages["lesson"].span))
        except UserError as error:  # the timings are still worth having
            report = replace(report, problem=str(error))
    for problem in filter(None, [report.problem, *([] if sensor else found.problems)]):
        note(problem)
    result(as_json, report.record(), *_lines(report))


def _lines(report: "Profile") -> list[str]:
    header = ["stage", ">p50 ms", ">p95 ms", ">p99 ms", ">CPU ms", ">peak MB", ">runs"]
    lesson, model = report.stages["lesson"], report.model
    if energy := lesson.energy:
        header += [">mJ" if energy.basis == "measured" else ">estimated mJ"]
        header += [">above idle"] * (energy.above_idle_j is not None)
    advice = "" if energy or report.problem else ", as no meter was found; see --power-log, --watts"
    return [
        f"{report.device['name']}, {report.device['cores']} cores; "
        f"{model['strategy']} on {model['signal']}, {model['classes']} classes",
        "",
        *table(header, [[name, *_cells(stage)] for name, stage in report.stages.items()]),
        "",
        "A prediction runs from one take to its label; a lesson from "
        f"{model['lesson_takes']} takes to a checked model, unsaved.",
        f"Energy: {report.energy_basis}{advice}.",
    ]


def _cells(stage: "Timing") -> list[str]:
    figures = [stage.p50_ms, stage.p95_ms, stage.p99_ms, stage.cpu_ms]
    cells = [*map(_figure, figures), f"{stage.peak_mb:.0f}" if stage.peak_mb else "-"]
    joules = [stage.energy.gross_j, stage.energy.above_idle_j] if stage.energy else []
    return [*cells, str(stage.runs), *(_figure(1e3 * j) for j in joules if j is not None)]


def _figure(value: float) -> str:
    return f"{value:.3f}" if value < 1 else f"{value:.2f}" if value < 10 else f"{value:.1f}"
