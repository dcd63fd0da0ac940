"""Overlap, surface distances and scores."""
