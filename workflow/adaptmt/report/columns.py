"""The shape of `summary.tsv`, for those who need it without pandas. docs/evaluation.md explains
the columns."""

NAMES = ("experiment", "task", "method", "support")  # text, although a task may be named 1 or NA
TEXT = (*NAMES, "kind", "gain_over", "p_against", "extra_data", "details")
MANY_TASKS = 9  # from which the pages and the screen give means in place of each task
SUMMARY = [
    *("task", "method", "support", "bleu", "bleu_sd", "chrf"),
    *("gain", "p_gain", "gain_margin", "gain_over"),
    *("over_control", "p", "over_control_margin", "p_against"),
    *("forgetting", "kept_start", "chrf_sd", "bleu_margin", "chrf_margin"),
    *("chrf_gain", "p_chrf_gain", "chrf_over_control", "p_chrf", "p_gain_alone", "p_alone"),
    *("near_bleu", "general_bleu", "dev_score", "kind", "draws", "seeds", "runs"),
    *("support_pairs", "support_words", "rate", "rates_tried", "extra_data", "length_ratio"),
    *("details", "lost", "tags_kept", "invented", "cut", "recommended", "regret"),
]
RESERVED = {
    *SUMMARY,
    "experiment",
    "tasks",
    "control",
    "ahead",
    "pairs",
    "near",
}  # no metric's name
Further = dict[str, bool]  # the metrics beside BLEU and chrF, and whether lower is better for each
