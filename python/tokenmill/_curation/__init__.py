"""dedup, decontaminate and filter."""
