"""Back ends: what runs the model that rewrites."""
