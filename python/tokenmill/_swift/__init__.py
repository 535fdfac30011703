"""Converts the templates of the installed ms-swift into definitions, by watching what they write."""
