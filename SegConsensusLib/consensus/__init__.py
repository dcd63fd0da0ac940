"""Estimators of the true segmentation, one a file."""
