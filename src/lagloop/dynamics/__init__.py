"""Running networks, and measuring what they do."""
