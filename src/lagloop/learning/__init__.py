"""Training rules, and measures of what a student has learned."""
