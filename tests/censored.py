"""The binary lines of the checklist, with `pm.event_by` as their outcome."""

from dataclasses import dataclass

import numpy as np
from cases import Case, read
from checklist import CASES
from definitions import twin
from definitions.survival import horizon

import polars_metrics as pm

AT, CAUSE = 3, 1
BINARY = [
    each
    for each in CASES
    if each.declaration.task in ("classification", "fairness")
    and each.declaration.needs_outcome
    and each.columns[1] == "y"
    and not (each.has_interval or "positive" in each.options)
]


@dataclass(frozen=True, eq=False)
class Censored(Case):
    def __str__(self):
        return f"{super().__str__()}-event_by"

    def expr(self, weight=None, **changes):
        method = getattr(pm.col(self.columns[0]).metrics, self.method)
        outcome = pm.event_by("time", "code", at=AT, cause=CAUSE)
        return method(outcome, *self.columns[2:], weight=weight, **self.options | changes)

    def dtype(self, weighted=False):
        return super().dtype(True)

    def expected(self, frame, weight=None):
        roles = {role: name for role, name in self.roles.items() if role != "y"}
        arrays, w, keep = read(frame, roles | {"time": "time", "event": "code"}, weight)
        g = frame["g"].to_numpy()
        return {
            key: self._of_group({role: values[rows] for role, values in arrays.items()}, w[rows])
            for key in np.unique(g).tolist()
            for rows in [keep & (g == key)]
        }

    def nothing(self):
        """Null, which for an operating point is a Struct of nulls."""
        return dict.fromkeys(self.dtype().to_schema()) if self.method == "operating_point" else None

    def _of_group(self, data, sampled):
        time, event = data.pop("time"), data.pop("event")
        case, w = (time <= AT) & (event == CAUSE), sampled.copy()
        subgroups = data.get("sensitive", np.zeros(len(w)))
        for name in set(subgroups):
            rows = np.array([value == name for value in subgroups])
            _, weights = horizon(time[rows], event[rows], sampled[rows], AT, CAUSE)
            if weights is None:
                return self.nothing()
            w[rows] *= weights
        if own := twin(f"{self.method}_censored"):
            return own(data["prediction"], case, w=w, sampled=sampled, **self.options)
        data = {role: values[w > 0] for role, values in data.items()}
        options = self.options | {name: data.pop(name) for name in self.column_options}
        prediction, *others = data.values()
        return twin(self.method)(prediction, case[w > 0], *others, w=w[w > 0], **options)


def with_event_by(each):
    return Censored(each.method, each.columns, each.options, each.own_dtype)
