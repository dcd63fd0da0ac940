"""A whole study: finding its cases, running them, and joining and storing their tables."""
