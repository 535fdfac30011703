#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "tokenizer/engine.h"

namespace tokenmill {

/// Divides texts into tasks for threads.
struct TextTasks {
  /// A thread is started only for `thread_bytes` of text or more. `max_threads` may be 0, for all cores.
  TextTasks(std::span<const std::string_view> texts, std::size_t thread_bytes, unsigned max_threads);

  std::size_t size() const { return starts.size() - 1; }

  /// The first text of each task, and then the number of texts.
  std::vector<std::size_t> starts{0};
  unsigned threads = 1;
};

/// As TokenizerEngine::encode_all().
using EncodeTexts =
    FunctionRef<void(std::span<const std::string_view> texts, Buffer<TokenId>& ids, EncodedText* results)>;

/// Row i holds the ids of text i. `poll` is as in EncodeBatchOptions.
TokenRows encode_rows(std::span<const std::string_view> texts, EncodeTexts encode, unsigned max_threads,
                      const std::function<void()>& poll);

}  // namespace tokenmill
