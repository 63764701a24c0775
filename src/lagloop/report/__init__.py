"""A forecast as one self-contained HTML page."""
