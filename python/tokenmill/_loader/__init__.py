"""Loader and Sequences, and their ties to ranks and training frameworks."""
