#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/json.h"
#include "encoders/template_text.h"
#include "store/merge/members.h"
#include "store/row_text.h"

namespace tokenmill::curation {

/// What a row says. One object serves many rows, and keeps its memory.
struct RowText {
  /// Valid UTF-8, without the ids that the build added and without a template's text. A preference pair has
  /// its chosen side, and then what differs in the rejected one.
  Buffer<char> text;
  /// How many of its first bytes are a chat's system message and tools.
  std::size_t preamble = 0;
  /// A hash of what sets the row apart besides its text, such as images. 0 if there is nothing.
  std::uint64_t media = 0;
  /// Scratch space.
  Buffer<TokenId> ids;
};

/// The rows of an operation's inputs, numbered through all of them. Each input is opened when it is first
/// read. Threads may share one.
class Corpus {
 public:
  /// `split` is empty unless the inputs are folders of splits.
  Corpus(std::string split, std::vector<Member> members);

  const std::string& split() const noexcept { return split_; }
  const std::vector<Member>& members() const noexcept { return members_; }
  /// The first input's. All have its tokenizer, columns and traits.
  const Manifest& manifest() const noexcept { return members_[0].manifest; }
  std::uint64_t rows() const noexcept { return first_rows_.back(); }
  std::uint64_t tokens() const noexcept { return first_tokens_.back(); }
  /// Where the `part`-th of `parts` runs of about equally many tokens starts. For `parts` it is rows().
  std::uint64_t start_of(std::uint64_t part, std::uint64_t parts) const;

  /// Whether this is one of several splits, and the dataset of that manifest. It is not held against itself.
  bool is_the_split(const Manifest& other) const {
    return !split_.empty() && other.dump() == manifest().dump();
  }

  /// Throws DatasetError if the inputs carry none.
  const Tokenizer& tokenizer() const;
  /// Whether a row's text is all that its ids decode to, and the row has nothing else that a model sees.
  bool is_plain_text() const;
  /// Throws DatasetError unless decoding gives back case and line breaks. `user` is what needs them.
  void require_exact_text(std::string_view user) const;

  void read(std::uint64_t row, RowText& into) const;
  /// Hold a ReadScope, or what is read of a remote input stays on the disk.
  Cell cell(std::uint64_t row, std::size_t column = 0) const;
  /// Whether both are rows of one record, as the turns of a chat can be.
  bool share_record(std::uint64_t row, std::uint64_t other) const;
  /// An object with the `row`, and the `file` and `line` that it came from.
  Json describe(std::uint64_t row) const;
  /// Stops counting what has been read of these rows towards the process's memory.
  void release(std::uint64_t first, std::uint64_t end) const;

 private:
  struct Opened {
    std::once_flag once;
    std::atomic<bool> is_open = false;
    std::optional<Dataset> dataset;
    std::optional<RowDecoder> decoder;
    const TemplateText* template_text = nullptr;
    std::string media_folder;
    bool has_long_records = false;
  };

  std::size_t member_of(std::uint64_t row) const;
  const Opened& open(std::size_t member) const;
  const TemplateText& template_of(const Dataset& dataset) const;
  void append_other_side(const Opened& input, std::uint64_t own_row, std::size_t column, RowText& into) const;

  std::string split_;
  std::vector<Member> members_;
  /// For each member, and then the total.
  std::vector<std::uint64_t> first_rows_{0};
  std::vector<std::uint64_t> first_tokens_{0};
  mutable std::deque<Opened> opened_;
  mutable std::once_flag tokenizer_once_;
  mutable std::optional<Tokenizer> tokenizer_;
  /// Inputs that are fit to merge may have been built with different templates.
  mutable std::mutex templates_mutex_;
  mutable std::map<std::string, TemplateText> templates_;
};

/// One for each split of the inputs, or a single one.
using Corpora = std::vector<std::shared_ptr<const Corpus>>;
Corpora read_corpora(std::span<const DatasetName> inputs);

/// "file:line", for what Corpus::describe() gives.
std::string place_of(const Json& described);

}  // namespace tokenmill::curation
