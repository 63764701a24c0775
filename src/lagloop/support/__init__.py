"""Plumbing that every layer uses: errors, argument checks, result records, threads and progress."""
