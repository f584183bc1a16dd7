"""HTML and SVG from plain data. It knows no model, so that results of any layer can use it."""
