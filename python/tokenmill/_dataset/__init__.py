"""Dataset, and what compares and pairs datasets."""
