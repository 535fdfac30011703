#include "tokenmill/error.h"

#include "base/printable.h"

namespace tokenmill {

DataError::DataError(const std::string& file, std::uint64_t line, const std::string& cause,
                     const std::string& remedy)
    : Error(printable(file) + (line != 0 ? ":" + std::to_string(line) : "") + ": " + cause, remedy),
      file_(file),
      line_(line) {}

}  // namespace tokenmill
