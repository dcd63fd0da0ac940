"""Running many tasks in parallel and resumably, on worker processes or on Dask."""
