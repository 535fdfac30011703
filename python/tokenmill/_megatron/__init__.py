"""The parts of tokenmill.megatron."""
