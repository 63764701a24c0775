"""From a series to a model: preparation, candidates, selection, intervals and diagnosis."""
