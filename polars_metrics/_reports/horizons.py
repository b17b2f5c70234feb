"""Hand each metric of a survival report the chances of being uncensored at its own times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from polars_metrics._inputs.columns import AT_HORIZON, Column
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import chances_at_times
from polars_metrics._reports.builder import Report
from polars_metrics._reports.estimates import Chances
from polars_metrics._reports.forecasts import Forecast, items


class Horizons:
    """A `pm.uncensored` whose `at` is one number for a single horizon, or a list with one for each time."""

    def __init__(
        self, report: Report, chances: Chances, times: Sequence[Time], needs: Mapping[str, Column]
    ) -> None:
        self._report, self._chances, self._times, at = report, chances, times, chances.at
        self._horizon: Sequence[Time] = ()
        """If `at` is a single number, the horizon of the first cell that used it. All others must match."""
        self._lists: Forecast | None = None
        self._checked: set[str] = set()
        self._rows = Rows("survival_report", {AT_HORIZON: replace(at, role=AT_HORIZON), **needs})
        if at.is_list and times:
            chances_at_times(self._rows, len(times))
            self._lists = Forecast(report.inputs, [], items(report.inputs, at, times), {tuple(times): at})

    def select(self, model: str, times: Sequence[Time], *, as_list: bool) -> Chances:
        """The chances for one of a model's cells: at one time or, with `as_list`, at several."""
        lists, name = self._lists, f"`{AT_HORIZON}` (column {self._chances.at.name!r})"
        if lists is None:
            self._horizon = self._horizon or times
            if as_list or self._horizon != times:
                raise ValueError(
                    f"{name} is for one horizon, but the report has several. Give a List or Array column "
                    "with one chance for each of the report's times, in ascending order."
                )
            return self._chances
        if model not in self._checked:
            # A metric at one time sees one item of each list, so it cannot check the list's length.
            self._checked.add(model)
            self._report.check(model, self._rows)
        for at in times:
            if at not in lists.at:
                raise ValueError(
                    f"{name} has no chance at {at}. Choose from the report's times, {self._times}."
                )
        return replace(self._chances, at=lists.curve(times) if as_list else lists.at[times[0]])
