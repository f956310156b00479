"""What `fl.report` builds its page from."""
