"""What the chat encoder needs of Python: its options, Jinja2 and media files."""
