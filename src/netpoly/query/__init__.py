"""Questions about a model, each written once for networks and programs."""
