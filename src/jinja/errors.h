#pragma once

#include <stdexcept>

namespace tokenmill::jinja {

/// The template fails on this input, and would in Jinja2 too.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something whose result in Jinja2 is not reproduced here, be it a value or an error. what() names it.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The template has used up its time or memory.
class LimitExceeded : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tokenmill::jinja
