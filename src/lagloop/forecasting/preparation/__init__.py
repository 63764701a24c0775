"""The first stage: outliers, changes of level, gaps, transforms, possible values and time scales."""
