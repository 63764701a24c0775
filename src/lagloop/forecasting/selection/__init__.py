"""The third stage: judging candidates on held-out data, and blending the best."""
