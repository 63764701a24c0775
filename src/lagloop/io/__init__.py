"""Reading series and descriptions from files, and writing tables."""
