"""Whatever answers a wake: a model, an image API, the rehearsal or the storyboard."""
