"""What a filmmaker takes away: Fountain, CSV, Markdown and MP4."""
