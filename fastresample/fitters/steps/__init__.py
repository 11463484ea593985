"""Internal: the steps of a pipeline that come before its learner."""
