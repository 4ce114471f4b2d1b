"""A profile as a value, and its JSON form."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from edge_cl.energy import Energy, Span, Trace

NOT_MEASURED = "not measured"


@dataclass(frozen=True, kw_only=True)
class Timing:
    """One run of a stage."""

    p50_ms: float
    p95_ms: float
    p99_ms: float
    mean_ms: float
    cpu_ms: float
    """The mean, over all threads."""
    peak_mb: float | None
    """The whole process's resident memory. `None` where the system does not tell."""
    runs: int
    span: Span
    """When the runs took place, for matching with a meter's log."""
    energy: Energy | None = None


@dataclass(frozen=True, kw_only=True)
class Profile:
    device: dict[str, Any]
    model: dict[str, Any]
    stages: dict[str, Timing]
    idle: Span | None = None
    idle_w: float | None = None
    problem: str | None = None
    """Why a meter gave nothing."""

    def with_trace(self, trace: Trace) -> "Profile":
        """With the energy that a meter saw in each stage's span, or else with the `problem`."""
        energies = {
            name: trace.energy(stage.span, stage.mean_ms / 1e3, self.idle)
            for name, stage in self.stages.items()
        }
        if missing := [name for name, energy in energies.items() if energy is None]:
            span = self.stages[missing[0]].span
            problem = (
                f"{trace.rail} has readings every {trace.interval_s:.3g} s from Unix time "
                f"{trace.times_s[0]:.0f} to {trace.times_s[-1]:.0f}, too few for {missing[0]} from "
                f"{span.start_s:.0f} to {span.end_s:.0f}; match the clocks, or raise --seconds."
            )
            return replace(self, problem=problem)
        idle_w = trace.watts(self.idle) if self.idle and trace.covers(self.idle) else None
        return replace(self._with(energies), idle_w=idle_w, problem=None)

    def with_watts(self, watts: float) -> "Profile":
        """With energy estimated from a power that the user supplies."""
        return self._with(
            {name: Energy.estimated(watts, s.mean_ms / 1e3) for name, s in self.stages.items()}
        )

    def _with(self, energies: dict[str, Energy | None]) -> "Profile":
        stages = {name: replace(s, energy=energies[name]) for name, s in self.stages.items()}
        return replace(self, stages=stages)

    @property
    def energy_basis(self) -> str:
        """Where the joules come from, in words."""
        energy = self.stages["lesson"].energy
        if energy is None:
            return NOT_MEASURED
        idle = "" if self.idle_w is None else f", idle {self.idle_w:.2f} W"
        return energy.origin + idle

    def record(self) -> dict[str, Any]:
        """The JSON form."""
        return asdict(self) | {"energy": self.energy_basis}

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> "Profile":
        stages = {
            name: Timing(
                **s | {"span": Span(**s["span"]), "energy": s["energy"] and Energy(**s["energy"])}
            )
            for name, s in record["stages"].items()
        }
        fields = {name: record[name] for name in ("device", "model", "idle_w", "problem")}
        return cls(**fields, stages=stages, idle=record["idle"] and Span(**record["idle"]))
