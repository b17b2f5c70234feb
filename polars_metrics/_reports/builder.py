"""What all reports share: their options, and the steps from a list of cells to one long table.

1. `Report` checks the options and gives each input a stand-in column (`stand_ins.py`).
2. The task's module, such as `classification.py`, lists the cells (`estimates.py`). A *cell* is one metric of
one model, to be estimated in every group.
3. `Report.build` batches the cells (`batching.py`), evaluates them (`stacking.py`), unpacks the aggregates
into one row for each group and cell (`layout.py`), and compares the subgroups (`disparities.py`).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import polars as pl

from polars_metrics._core.binding import plain_errors
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import AT_HORIZON, OWN_TIME, Column, IntoColumn, named
from polars_metrics._inputs.outcomes import EventBy, Outcome, endpoint_of
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.tallied import counted
from polars_metrics._inputs.uncensored import IntoCensoring, censoring_columns
from polars_metrics._inputs.weights import Sampling, Weight
from polars_metrics._metrics.arguments import COLUMNS
from polars_metrics._metrics.custom import columns_of_loss
from polars_metrics._reports import batching, user_functions
from polars_metrics._reports.attributes import Subgroups, attributes, keys
from polars_metrics._reports.case_mix import read_strata, refuse_truth
from polars_metrics._reports.comparison import Comparison
from polars_metrics._reports.designs import PAIRED_LEVEL, made
from polars_metrics._reports.disparities import compare
from polars_metrics._reports.estimates import AnyCell, Cell, Censored, Chances, Entry
from polars_metrics._reports.groups import Groups
from polars_metrics._reports.layout import Evaluated, Layout
from polars_metrics._reports.metric_choice import MethodCall
from polars_metrics._reports.references import Reference
from polars_metrics._reports.stand_ins import Columns, Inputs
from polars_metrics._reports.subgroup_tests import LINEAR
from polars_metrics._results.adjustment import Adjustment, adjust_p
from polars_metrics._results.columns import DELTA, DELTA_ADJUSTED, DESIGN, INTERVAL, LABELS, LEVEL

RowRule = Literal["common", "each"]

MAX_CELLS = 1_000_000


class Report:
    """The shared options of a report, checked."""

    def __init__(
        self,
        frame: frames.AnyFrame,
        by: Columns | None,
        weight: Weight | None,
        ci: float | None,
        rows: RowRule,
        min_n: int,
        cluster: IntoColumn | None,
        versus: str | None,
        reference: Reference | None,
        test: Adjustment | None,
        adjust_for: Columns | None,
        **subgroups: Subgroups | None,
    ) -> None:
        self._is_lazy, self._is_small = isinstance(frame, pl.LazyFrame), frames.is_small(frame)
        self.inputs = Inputs(frames.lazy(frame))
        self.schema = self.inputs.schema
        self.by = keys(self.inputs, by)
        self.attributes = attributes(self.inputs, **subgroups)
        adjust_for = self.inputs.selected("adjust_for", adjust_for)
        self.strata = read_strata(self.inputs, adjust_for, self.attributes)
        self.common = options.choice("rows", rows, "common", "each") == "common"
        self.min_n = options.integer("min_n", min_n, 0)
        self.sampling = self.inputs.sampling(counted(weight, self.schema), cluster)
        self.inputs.frequency = self.sampling.frequency
        self.level = None if ci is None else options.fraction("ci", ci)
        self.versus = versus
        compares = reference is not None or test is not None
        self.comparison = Comparison(reference, test, self.attributes) if compares else None
        self._design: dict[str, Any] = {
            "weight": weight,
            "cluster": cluster,
            "adjust_for": adjust_for,
            "test": test,
            "min_n": self.min_n,
        }
        """The arguments that the column `design` states, as the user gave them."""
        self._samplings: dict[MethodCall, Sampling[Column]] = {}
        self._checks: dict[str, list[pl.Expr]] = defaultdict(list)

    def read(self, role: str, value: Outcome) -> Column | Censored:
        if not isinstance(value, EventBy):
            return self.inputs.read(role, value)
        given = endpoint_of(value)
        time, event = self.inputs.read("time", given.time), self.inputs.read("event", given.event)
        return Censored(given, time, event, self.chances(given.censoring))

    def chances(self, censoring: IntoCensoring | None) -> Chances | None:
        """The columns of a `censoring=`, if it is a `pm.uncensored`."""
        columns = {role: self.inputs.read(role, each) for role, each in censoring_columns(censoring).items()}
        return Chances(columns[OWN_TIME], columns[AT_HORIZON]) if columns else None

    def cell(
        self, model: str, label: str, entry: Entry, prediction: Column, /, **supplied: Any
    ) -> Cell[Entry]:
        """The cell of an entry of `metrics=`, for one model.

        A method gets those of the report's arguments that it accepts, and its own options override them. A
        user's function gets none. Its cell's arguments are the columns in which its rows must be complete.
        """
        unclustered = replace(self.sampling, cluster=None)
        if not isinstance(entry, MethodCall):
            columns = {name: v for name, v in supplied.items() if isinstance(v, Column | Censored)}
            return Cell(model, label, entry, prediction, columns, unclustered)
        parameters = entry.method.parameters
        taken = {name: value for name, value in supplied.items() if name in parameters}
        taken |= {"ci": self.level, "versus": self.versus} if "ci" in parameters else {}
        for name, value in entry.options.items():
            taken[name] = self.read(name, value) if name in COLUMNS and value is not None else value
        taken = {name: v for name, v in taken.items() if v is not None and name not in ("weight", "cluster")}
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and name not in taken:
                raise ValueError(
                    f"`metrics`: {entry.name} needs `{name}`. "
                    f"Give it as pm.metric({entry.name!r}, {name}=...)."
                )
        level, versus = options.level(taken.pop("ci", None)), taken.pop("versus", None)
        return Cell(model, label, entry, prediction, taken, self._sampling(entry), level, versus)

    def _sampling(self, entry: MethodCall) -> Sampling[Column]:
        """An entry's weights and clusters. They are read once for all models, so that those share a stack.

        An entry's own sampling weight replaces the report's, but not the report's counts, which say how many
        rows there are.
        """
        if entry not in self._samplings:
            own = self.inputs.sampling(entry.options.get("weight"), entry.options.get("cluster"))
            cleared = {
                role: None
                for role in ("weight", "cluster")
                if role in entry.options or role not in entry.method.parameters
            }
            self._samplings[entry] = replace(self.sampling, **cleared | own.columns)
        return self._samplings[entry]

    def check(self, model: str, rows: Rows) -> None:
        """Run the checks that `rows` has recorded on a model's complete rows.

        This is for inputs that the report recodes, since the metrics see only the recoded values.
        """
        self._checks[model].append(rows.finish(pl.lit(True)))

    def refuse_size(self, cells: int) -> None:
        if cells * (len(self.attributes) + 1) > MAX_CELLS:
            raise ValueError(
                f"The report has more than {MAX_CELLS:,} cells, the most that it takes: models x metrics x "
                "thresholds, times or classes x attributes. Split it into smaller reports."
            )

    @plain_errors()
    def build(
        self,
        cells: Iterable[AnyCell],
        columns: Mapping[str, Sequence[str]],
        *,
        events: bool = False,
        point: tuple[str, pl.DataType] | None = None,
        classes: pl.Series | None = None,
    ) -> pl.LazyFrame:
        """Evaluate the cells, and return the long table.

        `columns` names each model's prediction columns. `events` adds the column of that name, `point` gives
        the name and dtype of a column of thresholds or times, and `classes` holds the labels of any classes.
        """
        listed = self._checked(cells, list(columns))
        with_ci = self.level or any(cell.level for cell in listed)
        paired = self.versus is not None or any(cell.versus is not None for cell in listed)
        test = self.comparison.test if self.comparison else None
        clustered = self.sampling.cluster or any(cell.sampling.cluster for cell in listed)
        if clustered and not (with_ci or paired or test):
            raise ValueError("`cluster` changes only intervals and tests. Give `ci`, `versus` or `test` too.")
        refuse_truth(self.inputs, self.strata)
        labels = [*LABELS, *["class_label"] * (classes is not None), *([point[0]] if point else [])]
        frames.refuse_clashes(self.by, labels)

        groups, complete = Groups(self.by.values(), self.attributes), self._complete(columns, listed)
        evaluated = self._evaluated(groups, listed, complete)
        lines = {line.cell.label: line for _, each in evaluated for line in each}
        level = self.level or (None if self.versus is None else PAIRED_LEVEL)
        given = dict.fromkeys(cell.label for cell in listed)
        metrics = {label: made(lines[label], level, self.schema, self._design) for label in given}
        numbers = ["estimate", *INTERVAL * bool(with_ci), *DELTA * paired]
        linear = [LINEAR] if test or any(cell.linearised for cell in listed) else []
        layout = Layout(groups, list(columns), metrics, numbers + linear, point, classes, self.min_n)
        result = self._with_checks(layout.table(evaluated), complete)

        shown = [*groups.by, *labels, *[LEVEL] * bool(with_ci or paired), DESIGN, "n", "n_missing"]
        shown += [*["events"] * events, *numbers, *[DELTA_ADJUSTED] * bool(paired and test), *linear]
        if paired and test:
            adjusted = adjust_p(DELTA[-1], method=test)
            result = result.with_columns(
                (adjusted.over(groups.by) if groups.by else adjusted).alias(DELTA_ADJUSTED)
            )
        result = result.select(shown)
        if self.comparison is not None:
            # An eager report is collected first, so that an unknown reference is a plain ValueError.
            table = result if self._is_lazy else frames.collect(result, small=self._is_small)
            with_units = any(cell.with_units for cell in listed)
            result = compare(table, shown, groups.by, self.comparison.rule, test, with_units)
        return result.rename(dict(zip(groups.by, self.by, strict=True)))

    def _evaluated(
        self, groups: Groups, cells: Sequence[AnyCell], complete: Mapping[str, Column]
    ) -> list[Evaluated]:
        methods: list[Any] = []
        custom: dict[Column, list[Any]] = defaultdict(list)
        for cell in cells:
            (methods if isinstance(cell.entry, MethodCall) else custom[complete[cell.model]]).append(cell)
        evaluated = list(batching.evaluated(self.inputs, groups, self.strata, methods, complete))
        for column, own in custom.items():
            evaluated += user_functions.evaluated(self.inputs, groups, self.strata, own, column)
        return evaluated

    def _with_checks(self, result: pl.LazyFrame, complete: Mapping[str, Column]) -> pl.LazyFrame:
        if not self._checks:
            return result
        table = self.inputs.table()
        valid = pl.concat(
            table.filter(complete[model].expr).select(_valid=pl.all_horizontal(checks))
            for model, checks in self._checks.items()
        )
        return result.join(valid.select(pl.col("_valid").all()), how="cross", maintain_order="left").filter(
            "_valid"
        )

    def _checked(self, cells: Iterable[AnyCell], models: Sequence[str]) -> list[AnyCell]:
        listed, size = [], 0
        for cell in cells:
            self.refuse_size(size := size + max(1, len(cell.points)))
            if "loss" in cell.arguments:
                names = columns_of_loss(cell.arguments["loss"])
                cell = replace(cell, extra_columns=[self.inputs.read("loss", name) for name in names])
            listed.append(
                self.comparison.prepared(cell, self.inputs, bool(self.strata)) if self.comparison else cell
            )
        for versus in (self.versus, *(cell.versus for cell in listed)):
            if versus is not None and not (isinstance(versus, str) and versus in models):
                raise ValueError(f"`versus`: {versus!r} is not a model of this report. Choose from {models}.")
        return listed

    def _complete(self, columns: Mapping[str, Sequence[str]], cells: Sequence[AnyCell]) -> dict[str, Column]:
        """For each model, whether a row has all the predictions that it must have."""
        complete: dict[str, Column] = {}
        rules = dict.fromkeys(cell.further_rule for cell in cells if cell.further_rule)
        for models in [list(columns)] if self.common else [[model] for model in columns]:
            predictions = [Column("", named(n), self.schema[n]) for m in models for n in columns[m]]
            present = [column.complete for column in predictions]
            present += (condition for rule in rules for column in predictions for condition in rule(column))
            complete |= dict.fromkeys(models, self.inputs.add(pl.all_horizontal(present), pl.Boolean(), ""))
        return complete
