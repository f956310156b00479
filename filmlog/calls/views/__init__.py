"""What the consoles of a council and of an agent share."""
