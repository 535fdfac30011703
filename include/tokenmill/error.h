#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace tokenmill {

/// The base of tokenmill's own errors. The first line of a message is the cause; indented lines after it
/// give the remedy, and refer to an option by its flag, as in ‹--force›. Wrong arguments throw
/// std::invalid_argument or std::out_of_range instead, and failed file operations
/// std::filesystem::filesystem_error.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, const std::string& remedy = {})
      : std::runtime_error(remedy.empty() ? cause : cause + "\n  " + remedy) {}
};

/// Input that cannot be read or encoded.
class DataError : public Error {
 public:
  /// Lines count from 1; 0 means the file as a whole.
  DataError(const std::string& file, std::uint64_t line, const std::string& cause,
            const std::string& remedy = {});

  const std::string& file() const noexcept { return file_; }
  std::uint64_t line() const noexcept { return line_; }

 private:
  std::string file_;
  std::uint64_t line_;
};

/// A tokenizer that cannot be found, read or reproduced exactly.
class TokenizerError : public Error {
 public:
  using Error::Error;
};

/// A dataset that is damaged, incomplete or of an unknown version.
class DatasetError : public Error {
 public:
  using Error::Error;
};

}  // namespace tokenmill
