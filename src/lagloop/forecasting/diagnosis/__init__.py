"""The last stage: what kind of motion the series is, and how to say so."""
