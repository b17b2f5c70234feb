from cases import case

FIELDS = {"gains_curve": "share captured lift"}
CASES = [
    case("mean", "forecast"),
    case("mean", "p", bounds=(0, 1)),
    case("coverage", "ends change"),
    case("coverage", "ends change", ci=0.9),
    case("interval_width", "ends"),
    case("interval_score", "ends change", level=0.8),
    case("crps", "draws change"),
    case("crps", "qs change", quantiles=[0.1, 0.5, 0.7]),
    case("gains_curve", "score cost", bins=4),
    case("gains_curve", "points word", positive="ill", bins=7),
    case("gains_curve", "score y"),
]
