"""Weighted mini-buckets: elimination with tables of a limited size, which bounds a sum from above.

The same tables then guide draws whose weights cannot exceed that bound.
"""
