"""From a wanted series to a network that generates it."""
