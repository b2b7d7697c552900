"""The pictures of counterexamples. No text from a user goes into one, so none needs escaping."""

import base64
import contextlib
import io
from collections.abc import Iterator

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from robustcheck._cases.case import Case
from robustcheck._claims.model_questions import AboutModel, form_of
from robustcheck._measures.arithmetic import Array, norms
from robustcheck._measures.sample import points

_UNTOUCHED, _CHANGED = "#1f5fbf", "#c62f3e"
_MOST_POINTS = 1000
_STYLE = {
    "axes.edgecolor": "#c4c9d1",
    "axes.formatter.limits": (-3, 4),
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": "#4b5563",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9,
    "font.size": 9,
    "grid.color": "#eceef1",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "robustcheck",  # the same report gives the same file
    "xtick.color": "#6b7280",
    "ytick.color": "#6b7280",
}


@contextlib.contextmanager
def own_figure(width: float, height: float) -> Iterator[Figure]:
    """Yield a figure that neither follows nor changes the user's own settings."""
    with matplotlib.style.context(["default", _STYLE]), np.errstate(all="ignore"):
        yield Figure((width, height), layout="constrained")


def data_url(figure: Figure) -> str:
    """Return the figure as SVG, for an image in a page."""
    file = io.BytesIO()
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _regions(case: Case, asked: AboutModel, certified: float | None) -> str:
    """Return the model's labels on a plane of two columns, with the first row and its ball."""
    form, x = form_of(asked.model), case.sample.X[0]
    witness = x if asked.witness is None else np.array(asked.witness)
    radius = min((certified or 0) if asked.computes == "radius" else case.radius, 1e30)
    away = float(np.abs(witness - x).max())
    reach = 1.5 * min(max(radius, away), 8 * away or np.inf) or 1.0
    columns = sorted(np.argsort(-np.abs(witness - x), kind="stable")[:2].tolist())
    # The plane goes through the witness, so that the region which holds it shows.
    steps = np.linspace(-reach, reach, 241)
    across, up = np.meshgrid(steps, steps)
    grid = np.tile(witness, (across.size, 1))
    grid[:, columns] = x[columns] + np.column_stack([across.flat, up.flat])[:, : len(columns)]
    shown = np.searchsorted(form.classes, form.predict(grid)).reshape(across.shape)
    outside = (grid != grid.clip(*asked.box)).any(axis=1).reshape(across.shape)
    centre, other = (np.append(point[columns], 0)[:2] for point in (x, witness))
    angles = np.linspace(0, 2 * np.pi, 161)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = centre + radius * ring / norms(ring, case.norm)[:, None]
    limits = [(middle - reach, middle + reach) for middle in centre]
    with own_figure(5.6, 3.4) as figure:
        axes, colours = figure.subplots(), matplotlib.colormaps["Pastel2"]
        image = colours(shown % colours.N) * ~outside[..., None]
        axes.imshow(image, origin="lower", extent=(*limits[0], *limits[1]), interpolation="none")
        for label in np.unique(shown):
            axes.fill(
                [], [], color=colours(label % colours.N), label=f"label {form.classes[label]}"
            )
        ball = "certified" if asked.computes == "radius" else "its ball"
        axes.plot(*ring.T, "--", color=_UNTOUCHED, label=ball if radius else None)
        axes.plot(*centre, "o", color=_UNTOUCHED, label="row 0")
        if away:
            axes.plot(*other, "X", color=_CHANGED, label="another label")
        axes.set(xlim=limits[0], ylim=limits[1], xlabel=f"x{columns[0]}")
        if columns[1:]:
            axes.set_ylabel(f"x{columns[1]}")
        else:
            axes.set_yticks([])
        axes.locator_params(axis="x", nbins=4)
        axes.grid(False)
        figure.legend(loc="outside right center")
        return data_url(figure)


def counterexample(case: Case, observed: float | None = None) -> str:
    """Return two columns of the data as a data URL, with a close-up if outliers dwarf the rest."""
    if isinstance(case.details, AboutModel):
        return _regions(case, case.details, observed)
    changed = (points(case.sample) != points(case.clean)).any(axis=1)
    names, clean, given = _plane(case)
    # Of many rows, an even spread of each kind.
    kept = np.concatenate(
        [
            rows[:: 1 + len(rows) // _MOST_POINTS]
            for rows in map(np.flatnonzero, (changed, ~changed))
        ]
    )
    negative = np.zeros(len(given), bool)
    if case.task.labels == "class":
        negative = points(case.sample)[:, -1] < 0
    clean, given, changed, negative = (each[kept] for each in (clean, given, changed, negative))
    widths = np.ptp(clean, axis=0)
    dwarfed = bool((np.ptp(given, axis=0) > 10 * widths).any())
    with own_figure(5.6, 2.7) as figure:
        panels = figure.subplots(1, 1 + dwarfed, squeeze=False)[0]
        for axes, close in zip(panels, (False, True), strict=False):
            moved = "was" if changed.any() else None
            axes.plot(*clean[changed].T, "o", mfc="none", color=_CHANGED, mew=0.8, label=moved)
            for rows, colour, label in (
                (~changed, _UNTOUCHED, "untouched"),
                (changed & (not close), _CHANGED, "changed"),
            ):
                for marker, chosen in (("o", rows & ~negative), ("s", rows & negative)):
                    if chosen.any():
                        name = f"{label}, class -1" if marker == "s" else label
                        axes.plot(*given[chosen].T, marker, color=colour, ms=5, label=name)
            axes.set(xlabel=names[0], ylabel=names[1])
            axes.locator_params(nbins=4)
            axes.margins(0.08)
            if dwarfed:
                axes.set_title("the clean rows, close up" if close else "every row")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
        return data_url(figure)


def _plane(case: Case) -> tuple[list[str], Array, Array]:
    """Return the names of two axes, and the clean and the given rows on them."""
    clean, given, dim = points(case.clean), points(case.sample), case.sample.dim
    most_moved = np.argsort(-np.abs(given - clean)[:, :dim].max(axis=0), kind="stable")
    columns = sorted(most_moved[: 1 if case.task.labels == "real" else 2].tolist())
    if len(columns) == 1 and case.sample.y is not None:
        columns.append(dim)
    names = ["y" if column == dim else f"x{column}" for column in columns]
    tables = [table[:, columns].clip(-1e300, 1e300) for table in (clean, given)]
    if len(columns) == 1:
        names = ["row", *names]
        tables = [np.column_stack([np.arange(len(table)), table]) for table in tables]
    return names, tables[0], tables[1]
