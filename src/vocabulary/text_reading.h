#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "vocabulary/training.h"

namespace tokenmill::vocabulary {

/// Takes one thread's share of the documents.
class TextSink {
 public:
  virtual ~TextSink() = default;
  /// `check_stop` throws if the work is being stopped. Returns the count of words.
  virtual std::uint64_t take(std::string_view document, RecordCounts& counts,
                             const std::function<void()>& check_stop) = 0;
  /// After the last document of all threads.
  virtual void finish() {}
};

struct TextReading {
  const InputList& inputs;
  const BuildOptions& options;
  const TableOpener& open_table;
  /// Tells how much a text may grow while it is normalized.
  const Tokenizer& tokenizer;
  /// Gets the lines of dropped.jsonl, in order.
  FunctionRef<void(std::string_view)> list_dropped;
};

/// What the rows of the datasets among the inputs spell where they have a special id.
std::set<std::string> special_tokens_of_datasets(const InputList& list, const BuildOptions& options);

/// Reads the inputs as a build does, and hands each document that is not empty to its thread's sink.
/// The result's tokens are the words.
RecordCounts read_texts(const TextReading& reading, FunctionRef<std::unique_ptr<TextSink>()> make_sink);

}  // namespace tokenmill::vocabulary
