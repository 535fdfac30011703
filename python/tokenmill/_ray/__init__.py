"""The work behind `tokenmill.ray`."""
