"""Tokenizer, with transformers' interface, and the download of its files."""
