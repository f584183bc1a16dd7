"""Parameter learning and scoring."""
