"""Making many runs: sweeps, and the runner that every study shares."""
