"""Saved models: the schema of the present format, and the migration of the first."""
