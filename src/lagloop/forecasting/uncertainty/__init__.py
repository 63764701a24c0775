"""The fourth stage: bands, the trust horizon, and surprises."""
