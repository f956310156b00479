"""What sweeps and attributions share: the runner, the budget, and finding earlier runs."""
