"""`build`, and the inputs that Python reads for the engine."""
