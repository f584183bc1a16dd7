"""Inference, scoring and learning over partitions, on dask.distributed."""
