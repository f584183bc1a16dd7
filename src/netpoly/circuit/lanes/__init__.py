"""The lanes executor: one fixed tape, with a row in each SIMD lane."""
