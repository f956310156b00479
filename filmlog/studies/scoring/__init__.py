"""Was it better? Scores, judges and contrasts."""
