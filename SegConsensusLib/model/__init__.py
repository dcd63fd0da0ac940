"""Value types and the voxel-level computations that every other layer shares."""
