"""The race's output: a line a contender, the table of ratios, and error against time."""

import math
import statistics
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from contenders import ESTIMATOR, MINIMIZE, SKLEARN_DEFAULTS
from problem import ACCURACY
from timing import Run, Trial

INTERFACES = (MINIMIZE.name, ESTIMATOR.name)


@dataclass
class Standing:
    """One workload's trials, by contender. Only `ours` and `peers` are sure to be of this run."""

    workload: str
    target: float
    ours: dict[str, Trial] = field(default_factory=dict)
    peers: dict[str, Trial] = field(default_factory=dict)
    searches: dict[str, Trial] = field(default_factory=dict)

    def ratio(self, interface: str) -> float | None:
        """Return how many times faster gdfast was, if it reached the optimum."""
        peer, run = leader(self.peers), self.ours.get(interface, Trial()).best
        return peer[1].seconds / run.seconds if peer and run and run.accurate else None


def leader(trials: dict[str, Trial]) -> tuple[str, Run] | None:
    """Return the fastest accurate peer or, if none got there, scikit-learn at its defaults."""
    best = {name: trial.best for name, trial in trials.items() if trial.best}
    accurate = [(name, run) for name, run in best.items() if run.accurate]
    fallback = [(name, run) for name, run in best.items() if name == SKLEARN_DEFAULTS.name]
    return min(accurate or fallback, key=lambda entry: entry[1].seconds, default=None)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"


def print_trial(name: str, trial: Trial, remark: str = "") -> None:
    line = f"  {name:30}"
    if run := trial.best:
        line += f"{duration(run.seconds):>9}  error {run.error:8.1e}"
        line += f"  tol {run.tolerance:.0e}" if run.tolerance else ""
        line += "" if run.accurate else "  NOT REACHED"
    print(line, trial.note, remark, flush=True)


def print_table(standings: list[Standing]) -> None:
    print("\n| Workload | Fastest peer | `minimize` | Ratio | Estimator | Ratio | Target |")
    print("|---|---|---|---|---|---|---|")
    for standing in standings:
        cells = [standing.workload, "none"]
        if peer := leader(standing.peers):
            name, run = peer
            cells[1] = f"{name} {duration(run.seconds)}"
            cells[1] += "" if run.accurate else f" ({run.error:.1%} above the optimum)"
        for interface in INTERFACES:
            ours, ratio = standing.ours.get(interface, Trial()).best, standing.ratio(interface)
            cells.append(duration(ours.seconds) if ours else "-")
            if ratio:
                cells.append(f"{ratio:.1f}x" + (" (missed)" if ratio < standing.target else ""))
            else:
                cells.append("not reached" if ours and not ours.accurate else "-")
        print("|", " | ".join([*cells, f"{standing.target:g}x"]), "|")
    print()
    for interface in INTERFACES:
        if ratios := [ratio for each in standings if (ratio := each.ratio(interface))]:
            mean = statistics.geometric_mean(ratios)
            print(f"{interface}: geometric mean {mean:.1f}x over {len(ratios)} of {len(standings)}")


def plot(standings: list[Standing], path: Path) -> None:
    """Draw one panel a workload: a line through each peer's tolerances, a star for gdfast."""
    from matplotlib.figure import Figure

    floor = 1e-12  # the reference optimum is no better than this
    columns = min(3, len(standings))
    rows = math.ceil(len(standings) / columns)
    figure = Figure(figsize=(5 * columns, 3.6 * rows), layout="constrained")
    for index, standing in enumerate(standings, start=1):
        ax = figure.add_subplot(rows, columns, index)
        for name, trial in standing.searches.items():
            runs = sorted(trial.runs, key=lambda run: -run.error)
            errors = [max(run.error, floor) for run in runs]
            ax.loglog([run.seconds for run in runs], errors, ".-", label=name)
        for (name, trial), colour in zip(standing.ours.items(), ["black", "grey"], strict=False):
            if run := trial.best:
                ax.loglog(run.seconds, max(run.error, floor), "*", c=colour, ms=12, label=name)
        ax.axhline(ACCURACY, color="grey", linestyle=":")
        ax.set(title=standing.workload, xlabel="seconds", ylabel="relative error")
        shortest, longest = np.log10(ax.get_xlim())
        ax.set_xlim(10 ** np.floor(shortest), 10 ** np.ceil(longest))
        ax.tick_params(which="minor", labelbottom=False)
        ax.legend(fontsize="x-small")
    figure.savefig(path, dpi=110)
