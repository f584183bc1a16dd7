"""Tables of cases: files and data frames in, encoded evidence out, and back."""
