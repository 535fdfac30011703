#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "records/input.h"
#include "store/row_source.h"
#include "tokenmill/build_options.h"

namespace tokenmill::curation {

/// One record of an evaluation set.
struct Item {
  struct Text {
    /// A position in Items::fields.
    std::uint32_t field;
    std::string text;
    /// One string of a list of them.
    bool is_choice = false;
  };

  /// A position in Items::files.
  std::uint32_t file;
  std::uint64_t line;
  /// Each string of its fields by itself, since a row may hold a question without its answer.
  std::vector<Text> texts;
};

struct Items {
  std::vector<Item> all;
  std::vector<std::string> files;
  std::vector<std::string> fields;
  /// The inputs that are datasets.
  std::vector<std::shared_ptr<const RowSource>> datasets;
  /// A hash of all that was read.
  std::string fingerprint;
};

struct ItemInputs {
  InputList inputs;
  /// Without `fields`, the inputs are read first for their fields' names. These are the same inputs for that
  /// pass, since Python's can be read only once.
  InputList previews;
  /// Empty means all.
  std::vector<std::string> fields;
  /// Those that kItemOptions names.
  BuildOptions reading;
  TableOpener open_table;
};

inline constexpr std::string_view kItemOptions[] = {
    "input_format",       "encoding",        "separator",      "csv_header_line",
    "skip_initial_space", "input_tokenizer", "replace_invalid"};

/// Throws DataError for a faulty record: an item that is passed over would stay in the corpus.
Items read_items(const ItemInputs& given, const std::function<void()>& poll);

}  // namespace tokenmill::curation
