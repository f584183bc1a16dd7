"""What a page says about a model. `netpoly.display` turns it into HTML."""
