"""MRML in, MRML out. The scene is always passed in, and nothing here imports Qt."""
