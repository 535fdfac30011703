#include "encoders/protein/protein_encoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/ascii.h"
#include "base/printable.h"
#include "encoders/protein/residue_table.h"
#include "encoders/protein/upper_case.h"
#include "encoders/text_encoder.h"
#include "store/residue_text.h"
#include "tokenizer/token_roles.h"
#include "unicode/whitespace.h"

namespace tokenmill {
namespace {

/// Positions among the columns.
constexpr std::size_t kHeaders = 1;
constexpr std::size_t kCases = 2;

struct Removals {
  bool stop = false;
  bool gaps = false;
  bool insertions = false;

  explicit Removals(std::span<const std::string> names) {
    for (const std::string& name : names) {
      if (name != "stop" && name != "gaps" && name != "insertions")
        throw std::invalid_argument("cannot remove " + quote(name) +
                                    "; the choices are stop, gaps, insertions");
      (name == "stop" ? stop : name == "gaps" ? gaps : insertions) = true;
    }
  }

  std::string_view apply(std::string_view symbols, std::string& storage) const {
    if (gaps || insertions) {
      storage = symbols;
      std::erase_if(storage, [this](char c) { return c == '-' ? gaps : insertions && is_ascii_lower(c); });
      symbols = storage;
    }
    if (stop && symbols.ends_with('*')) symbols.remove_suffix(1);
    return symbols;
  }
};

class ProteinEncoder final : public Encoder {
 public:
  ProteinEncoder(const Tokenizer& tokenizer, const RowOptions& options, const ProteinOptions& protein)
      : tokenizer_(tokenizer),
        table_(tokenizer.engine()),
        unknown_(unknown_id(tokenizer.engine())),
        options_(protein),
        removals_(options_.remove),
        encoding_{options.split_special_tokens.value_or(tokenizer.splits_special_tokens())},
        keep_empty_(options.keep_empty),
        // The ids' type, the ids around a row and the limits on its length are those of a document.
        schema_(make_text_encoder(tokenizer, options)->schema()) {
    schema_.plain_text.reset();
    schema_.fields[0].holds_residues = true;
    schema_.fields.push_back({std::string(kHeaderColumn), false});
    schema_.columns.push_back({std::string(kHeaderColumn), ColumnLayout::text});
    schema_.roles.push_back(ColumnRole::header);
    schema_.traits = {.row_type = RowType::example,
                      .keeps_end_tokens = true,
                      .decoding = Decoding::residues,
                      .memory_cost = 12};
    if (options_.keep_case) {
      schema_.roles.push_back(ColumnRole::letter_case);
      schema_.columns.push_back(
          {std::string(kCaseColumn), ColumnLayout::ragged, Dtype::uint8, {}, std::string(kInputIds)});
    }
    if (options.max_length)
      room_ = *options.max_length - schema_.added.prefix.size() - schema_.added.suffix.size();
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    const Value& sequence = record.values[0];
    const Value& header = record.values[1];
    const std::string& field = schema_.fields[0].name;
    if (sequence.kind != ValueKind::text) throw wrong_type(field, sequence, "text");
    // FASTA can say that a sequence is empty. In a table that is a gap.
    if (sequence.text.empty() && header.kind == ValueKind::missing && !keep_empty_)
      throw BadRecord("empty_field", "the field " + quote(field) + " is empty",
                      "Pass ‹--keep-empty› to store such rows");

    std::string storage;
    const std::string_view symbols = removals_.apply(sequence.text, storage);
    output.ids.clear();
    const std::string cases = encode_symbols(symbols, output);
    const std::size_t kept = std::min(output.ids.size(), room_);
    add_row(output.ids.span().first(kept), std::string_view(cases).substr(0, kept), output.columns);
    add_header(header, record.line, output.columns[kHeaders]);

    output.record_counts.text_bytes += sequence.text.size();
    output.record_counts.count("removed_symbols", sequence.text.size() - symbols.size());
    output.record_counts.count("empty_sequences", output.ids.empty() ? 1 : 0);
    output.record_counts.count("cut", kept < output.ids.size() ? 1 : 0);
    output.record_counts.count("cut_tokens", output.ids.size() - kept);
    return kKept;
  }

 private:
  /// Fills the output's ids, and returns the case of each if that is kept.
  std::string encode_symbols(std::string_view symbols, const EncoderOutput& output) const {
    if ((options_.strict || table_.agrees_with_tokenizer()) && table_.encode(symbols, output.ids)) {
      std::string cases(options_.keep_case ? symbols : "");
      for (char& c : cases) c = static_cast<char>(is_ascii_upper(c));
      return cases;
    }
    if (options_.strict) return encode_symbols(residues_in(symbols), output);

    const UpperCased upper = upper_case(symbols);
    std::string cases;
    const auto add = [&](TokenId id, std::size_t at) {
      output.ids.push_back(id);
      if (options_.keep_case) cases += upper.was_upper[at];
    };
    tokenizer_.engine().encode(upper.text, output.ids, encoding_);
    const bool splits_unknown =
        !options_.merge_unknown && std::ranges::count(output.ids, unknown_.value_or(kNoToken)) != 0;
    if (options_.keep_case || splits_unknown) {
      output.ids.clear();
      std::u32string characters;
      for (std::size_t at = 0; at < upper.text.size(); at += utf8::decode(&upper.text[at]).size)
        characters += utf8::decode(&upper.text[at]).value;
      for (const TracedToken& token : tokenizer_.engine().trace(upper.text, encoding_)) {
        if (token.id != unknown_ || !splits_unknown) {
          add(token.id, token.begin);
          continue;
        }
        // One unknown id for several residues would shift the positions of all that follow.
        for (std::size_t at = token.begin; at < token.end; ++at) {
          const TokenId own = characters[at] < 0x80 ? table_[static_cast<char>(characters[at])] : kNoToken;
          if (!unicode::is_python_whitespace(characters[at])) add(own == kNoToken ? token.id : own, at);
        }
      }
    }
    count_unknown(upper.text, output);
    return cases;
  }

  /// Without whitespace. Throws BadRecord for a symbol that has no id of its own.
  std::string residues_in(std::string_view symbols) const {
    std::string residues;
    for (std::size_t at = 0; at < symbols.size();) {
      const utf8::Char c = utf8::decode(&symbols[at]);
      if (table_[symbols[at]] != kNoToken) {
        residues += symbols[at];
      } else if (!unicode::is_python_whitespace(c.value)) {
        throw BadRecord(
            "unknown_residue",
            fmt::format("residue {} is {}, which has no id of its own", residues.size() + 1,
                        quote(symbols.substr(at, c.size))),
            symbols.substr(at) == "*" ? "Pass ‹--remove stop›" : "Correct it, leave ‹--strict› out");
      }
      at += c.size;
    }
    return residues;
  }

  void count_unknown(std::string_view text, const EncoderOutput& output) const {
    const auto runs = static_cast<std::uint64_t>(std::ranges::count(output.ids, unknown_.value_or(kNoToken)));
    if (runs == 0) return;
    std::uint64_t residues = 0;
    for (std::size_t at = 0; at < text.size();) {
      const utf8::Char c = utf8::decode(&text[at]);
      if (table_[text[at]] == kNoToken && !unicode::is_python_whitespace(c.value)) ++residues;
      at += c.size;
    }
    output.record_counts.count("unknown_residues", residues);
    output.record_counts.count("unknown_runs", runs);
  }

  void add_row(std::span<const TokenId> ids, std::string_view cases, std::span<ColumnBatch> columns) const {
    const auto& [prefix, suffix] = schema_.added;
    columns[0].append_ids(prefix);
    columns[0].append_ids(ids);
    columns[0].append_ids(suffix);
    columns[0].end_row();
    if (!options_.keep_case) return;
    columns[kCases].append_bytes(std::string(prefix.size(), '\0'));
    columns[kCases].append_bytes(cases);
    columns[kCases].append_bytes(std::string(suffix.size(), '\0'));
    columns[kCases].end_row();
  }

  static void add_header(const Value& header, std::uint64_t line, ColumnBatch& column) {
    if (header.kind != ValueKind::missing && header.kind != ValueKind::null)
      column.append_bytes(header.text.empty() ? numbered_header(line - 1) : header.text);
    column.end_row();
  }

  Tokenizer tokenizer_;
  ResidueTable table_;
  std::optional<TokenId> unknown_;
  ProteinOptions options_;
  Removals removals_;
  EncodeOptions encoding_;
  bool keep_empty_;
  /// For the residues' ids in a row.
  std::size_t room_ = std::numeric_limits<std::size_t>::max();
  Schema schema_;
};

}  // namespace

std::unique_ptr<Encoder> make_protein_encoder(const Tokenizer& tokenizer, const RowOptions& options,
                                              const ProteinOptions& protein) {
  return std::make_unique<ProteinEncoder>(tokenizer, options, protein);
}

}  // namespace tokenmill
