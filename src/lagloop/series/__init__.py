"""Values with their calendar, from whatever the user has: arrays, frames, and codes for missing values."""
