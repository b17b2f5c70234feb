from cases import case

FIELDS = {
    "smooth_calibration_curve": "predicted observed",
    "confusion_curve": "threshold tp fp fn tn",
    "operating_point": "threshold sensitivity specificity ppv npv selection_rate f1 lift",
}
CASES = [
    case("smooth_calibration_curve", "p y"),
    case("smooth_calibration_curve", "q word", positive="ill", span=0.9, ci=0.9),
    case("ici", "p y"),
    case("ici", "q y", span=0.4, summary="median"),
    case("ici", "q y", span=1, summary="p90"),
    case("ici", "p y", summary="max"),
    case("confusion_curve", "score y"),
    case("confusion_curve", "p y", thresholds=[0.7, 0.1, 2, 0.35, 0.1]),
    case("confusion_curve", "points word", positive="ill", thresholds=[0, -200, 40]),
    case("operating_point", "score y", sensitivity=0.75),
    case("operating_point", "points y", specificity=0.5),
    case("operating_point", "p y", ppv=0.6),
    case("operating_point", "p y", top=0.4),
    case("operating_point", "score y", maximize="youden"),
    case("operating_point", "p word", positive="ill", maximize="f1"),
    case("operating_point", "q y", costs=[1, 2]),
    case("sensitivity_at_specificity", "score y", specificity=0.75),
    case("sensitivity_at_specificity", "points word", positive="ill", specificity=0.9),
    case("specificity_at_sensitivity", "p y", sensitivity=0.8),
    case("ppv_at_top", "score y", top=0.3),
]
