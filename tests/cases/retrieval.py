from cases import case

CASES = [
    case("ndcg", "run grade"),
    case("ndcg", "place gain", k=3),
    case("ndcg", "run judged", k=2),
    case("precision_at_k", "run judged", k=3),
    case("precision_at_k", "place verdict", k=1, positive="ill"),
    case("recall_at_k", "run judged", k=4),
    case("average_precision_at_k", "run judged"),
    case("average_precision_at_k", "place verdict", k=3, positive="ill"),
    case("reciprocal_rank", "run judged"),
    case("reciprocal_rank", "run verdict", k=2, positive="well"),
]
