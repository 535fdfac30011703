#include "io/read_scope.h"

#include <algorithm>
#include <span>
#include <utility>

namespace tokenmill {
namespace {

thread_local ReadScope* innermost_scope = nullptr;

}  // namespace

ReadScope::ReadScope() noexcept : outer_(std::exchange(innermost_scope, this)) {}

ReadScope::~ReadScope() { innermost_scope = outer_; }

ReadScope* ReadScope::current() noexcept { return innermost_scope; }

void ReadScope::keep(std::shared_ptr<const void> memory) {
  // A scan takes turns among a few columns.
  const auto latest = std::span(kept_).last(std::min<std::size_t>(kept_.size(), 8));
  if (std::ranges::find(latest, memory) == latest.end()) kept_.push_back(std::move(memory));
}

}  // namespace tokenmill
