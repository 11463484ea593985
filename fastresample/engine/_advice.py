"""What to try when scores are undefined. It keeps to the question that the splits ask."""

from fastresample.engine._scorer import Scoring


def for_undefined(scoring: Scoring) -> str:
    design = scoring.design
    if scoring.is_pooled:
        return "Another metric may avoid that."
    if design is not None and design.held_out_groups is not None:
        return (
            "A metric that every group can have, such as a mean of row losses, may avoid that; "
            "pooled=True scores the rows of all groups together."
        )
    if design is not None and design.scheme == "leave_one_out":
        return "pooled=True scores all rows together."
    if scoring.truth.is_classification and (design is None or design.scheme != "time"):
        return "Larger or stratified test sets, or pooled=True, may avoid that."
    return "Larger test sets, or pooled=True, may avoid that."
