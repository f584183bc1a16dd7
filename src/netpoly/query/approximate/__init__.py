"""Posteriors that are asked for as approximate: estimates, with bounds that hold."""
