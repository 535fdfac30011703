#pragma once
// Calibration samples and evaluation streams, as the command line and Python ask for them.

#include <filesystem>
#include <optional>
#include <string>

#include "calibration/corpus_files.h"
#include "records/input.h"
#include "tokenmill/build_options.h"

namespace tokenmill::calibration {

struct Request {
  std::uint64_t samples = 128;
  std::uint64_t length = 2048;
  Seed seed;
  /// As in Selection.
  bool strict = false;
  /// 0 means every core that the process may use.
  unsigned threads = 0;
  TableOpener open_table;
  Poll poll = [] {};
};

/// One recipe, with its data and tokenizer. Each set is made only when asked for.
class RecipeSets {
 public:
  RecipeSets(const Recipe& recipe, Tokenizer tokenizer, Request request,
             std::optional<std::filesystem::path> data_dir, Downloaders download);

  // These throw DataError for data that is missing, bad or too short, and std::invalid_argument.
  TokenSet samples() const;
  TokenSet evaluation() const;

  /// Whether `data_dir` was given, and lacks the file that evaluation() needs.
  bool lacks_evaluation() const;

 private:
  TokenSet make(const Recipe::Set& set, std::uint64_t windows, const Seed& seed) const;

  const Recipe& recipe_;
  Tokenizer tokenizer_;
  Request request_;
  std::optional<std::filesystem::path> data_dir_;
  Downloaders download_;
};

/// Users' own data.
struct OwnData {
  InputList inputs;
  Method method = Method::documents;
  /// What stands between the documents of a stream. Nothing means an empty line.
  std::optional<std::string> join;
  /// Only the options that say how records are read count.
  BuildOptions reading{};
};

/// A lone dataset or pair gives its ids as they are stored, unless `tokenizer` is another than its own. All
/// else is text to encode. Throws as RecipeSets does.
TokenSet own_samples(const OwnData& data, const std::optional<Tokenizer>& tokenizer, const Request& request);

}  // namespace tokenmill::calibration
