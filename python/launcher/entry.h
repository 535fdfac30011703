#pragma once

/// Runs the command line and ends the process, or returns, with nothing done, if that may need Python. The
/// extension defines it, and must not call Python here or while it is loaded.
extern "C" [[gnu::visibility("default")]] void tokenmill_run_without_python(int argc, char** argv);
