"""A program's worlds, drawn and solved many at a time from its ground rules, with no graph."""
