"""What a film is set up with: its crew, its settings, and its edition of the prompts."""
