"""What the `filmlog` command prints and asks."""
