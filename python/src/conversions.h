#pragma once
// Between Python's texts, lists and arrays and the engine's. All of it needs the GIL.

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "tokenizer/batching/padding.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::python {

namespace nb = nanobind;

/// A view that lives as long as the str. Errors name `item`, its place in a batch.
std::string_view text_of(nb::handle text, std::optional<std::size_t> item = {});

/// A copy that keeps the items alive, whatever other threads do to the original. A str is refused.
nb::tuple items_of(nb::handle iterable, const char* expected);

/// Appends one integer, or those of a sequence, an array or a tensor.
void read_integers(nb::handle integers, Buffer<std::int64_t>& out);

/// The same; negative ones are refused.
void read_ids(nb::handle ids, Buffer<TokenId>& out);

nb::list list_of(std::span<const TokenId> ids);

/// An array that takes over the buffer, if asked for and the rows are equally long; otherwise lists.
/// With `are_pairs`, two values make one item.
nb::object to_python(IntegerRows rows, bool as_array, bool are_pairs = false);

/// Runs Python's signal handlers now and then. For a thread that has released the GIL.
std::function<void()> signal_poll();

/// Releases the GIL unless the work is so small that getting it back would take longer.
class ReleaseIfLarge {
 public:
  explicit ReleaseIfLarge(std::size_t work) {
    if (work >= 1024) unlocked_.emplace();
  }

 private:
  std::optional<nb::gil_scoped_release> unlocked_;
};

}  // namespace tokenmill::python
