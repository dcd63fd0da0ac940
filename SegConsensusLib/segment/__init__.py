"""Candidate generators: multi-atlas segmentation and the lesion segmenters."""
