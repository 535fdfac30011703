#include "cli/cli.h"

int main(int argc, char** argv) { return tokenmill::cli::run({argv + 1, argv + argc}, {}); }
