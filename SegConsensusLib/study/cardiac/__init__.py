"""The function of a left ventricle according to each source."""
