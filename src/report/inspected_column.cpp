#include "report/inspected_column.h"

#include <algorithm>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"
#include "store/dataset_reader.h"
#include "store/dtype.h"
#include "tokenizer/engine.h"
#include "tokenizer/token_roles.h"

namespace tokenmill {
namespace {

bool holds_integers(const Column& column) {
  return column.layout == ColumnLayout::ragged && holds_ids(column.dtype, 1);
}

std::size_t find_ids(const std::vector<Column>& columns, std::string_view name) {
  std::vector<std::string> candidates;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!holds_integers(columns[i]) || !columns[i].index.empty()) continue;
    if (name.empty() || columns[i].name == name) return i;
    candidates.push_back(columns[i].name);
  }
  if (candidates.empty()) throw std::invalid_argument("the dataset holds floating-point numbers, not ids");
  throw std::invalid_argument("no column of ids is named " + quote(name) + "; there are " +
                              quote_list(candidates));
}

bool is_id(std::int64_t number) { return number >= 0 && number < kIdLimit; }

}  // namespace

InspectedColumn::InspectedColumn(Dataset source, std::optional<Tokenizer> given, std::string_view column_name)
    : dataset(std::move(source)),
      tokenizer(std::move(given)),
      column(find_ids(dataset.columns(), column_name)) {
  const Manifest& manifest = manifest_of(dataset);
  for (std::size_t i = 0; i < manifest.columns.size(); ++i) {
    const Column& other = manifest.columns[i];
    if (holds_integers(other) && other.index == manifest.columns[column].name &&
        is_labels(manifest.roles[i])) {
      labels = i;
    }
  }
  if (!tokenizer && manifest.tokenizer) tokenizer = dataset.tokenizer();
  if (!tokenizer) return;
  const TokenizerEngine& engine = tokenizer->engine();
  bos = engine.prefix_ids().empty() ? role_id(engine, "bos_token") : engine.prefix_ids().front();
  const std::span<const TokenId> suffix =
      manifest.added.suffix.empty() ? engine.suffix_ids() : manifest.added.suffix;
  end_of_document = suffix.empty() ? engine.eos_id() : suffix.back();
  unknown = model_unknown_id(engine);
}

void InspectedColumn::read(std::uint64_t row, std::size_t from_column,
                           std::vector<std::int64_t>& numbers) const {
  const Cell cell = DatasetReader(dataset).read_any_ids(row, from_column);
  with_type(cell.dtype, [&]<typename T>(T) {
    numbers.assign(static_cast<const T*>(cell.data), static_cast<const T*>(cell.data) + cell.size);
  });
}

std::optional<std::string> InspectedColumn::bytes_of(std::int64_t id, bool is_first) const {
  if (!tokenizer || !is_id(id)) return std::nullopt;
  const Decoder& decoder = tokenizer->engine().decoder();
  const std::optional<std::string_view> token = decoder.token(static_cast<TokenId>(id));
  return token ? std::optional(decoder.bytes_of(*token, is_first)) : std::nullopt;
}

bool InspectedColumn::is_special(std::int64_t id) const {
  if (!tokenizer || !is_id(id)) return false;
  const AddedTokens::Entry* entry = tokenizer->engine().added_tokens().find(static_cast<TokenId>(id));
  return entry != nullptr && entry->is_special;
}

std::string InspectedColumn::describe(std::int64_t id) const {
  const std::optional<std::string> bytes = bytes_of(id, is_special(id));
  return std::to_string(id) + (bytes ? " (" + quote(*bytes) + ")" : "");
}

}  // namespace tokenmill
