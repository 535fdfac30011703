#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "base/printable.h"
#include "base/scratch.h"
#include "encoders/kept_fields.h"
#include "encoders/prompt/row_maker.h"
#include "encoders/prompt/slot_template.h"

namespace tokenmill {
namespace {

constexpr std::string_view kKeyIds = "key_input_ids";

std::string without_key(std::string format) {
  replace_all(format, "[K] ", "");
  return format;
}

/// Adds to what each field loses from its end, taking from the longest, until `excess` more tokens are gone.
/// Returns false if the fields have too few.
bool lose_more(std::span<const Span> fields, std::size_t excess, std::vector<std::size_t>& lost) {
  const auto above = [&](std::size_t i, std::size_t cap) {
    const std::size_t left = fields[i].end - fields[i].begin - lost[i];
    return left - std::min(left, cap);
  };
  const auto all_above = [&](std::size_t cap) {
    std::size_t total = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) total += above(i, cap);
    return total;
  };
  // The highest cap that takes enough. Capping one higher takes too little, and later fields make that up.
  std::size_t cap = 0;
  if (all_above(cap) < excess) return false;
  for (std::size_t step = std::bit_floor(all_above(0)); step != 0; step /= 2)
    cap += all_above(cap + step) >= excess ? step : 0;
  excess -= all_above(cap + 1);
  for (std::size_t i = fields.size(); i-- != 0;) {
    const bool gives_one_more = excess != 0 && above(i, cap) != 0;
    lost[i] += above(i, cap + 1) + (gives_one_more ? 1 : 0);
    excess -= gives_one_more ? 1 : 0;
  }
  return true;
}

class SlotRows {
 public:
  explicit SlotRows(const RowSetting& setting)
      : filled_(without_key(setting.prompt.format), setting.variables),
        key_(setting.prompt.format, setting.tokenizer, setting.variables),
        prompt_(without_key(setting.prompt.format), setting.tokenizer, setting.variables),
        max_length_(setting.options.max_length.value_or(~std::uint64_t{0})),
        has_types_(has_token_types(setting.tokenizer)) {
    const auto id_of = [&](std::string_view token) { return setting.tokenizer.token_to_id(token).value(); };
    predict_id_ = id_of(kPredictToken);
    prompt_id_ = id_of(kPromptToken);
    key_id_ = id_of(kKeyToken);
    mask_id_ = id_of(setting.tokenizer.engine().source().config["mask_token"].as_string());
    const std::string shown = "the template " + quote(setting.prompt.format);
    if (const auto count = std::ranges::count(key_.bare_ids(), predict_id_); count != 1)
      throw std::invalid_argument(fmt::format("{} needs exactly one [P], but has {}", shown, count));
    if (key_.bare_ids().size() > max_length_) {
      throw std::invalid_argument(fmt::format("{} takes {} tokens by itself, but the maximum length is {}",
                                              shown, key_.bare_ids().size(), max_length_));
    }
  }

  void operator()(Example& example, std::span<ColumnBatch> columns) const {
    Scratch<TokenId> storage;
    Scratch<TokenId> key;
    Scratch<TokenId> prompt;
    SlotTemplate::Encoded shared(*storage);
    key_.encode(example, shared, *key);
    // The other version has the same fields, whose special tokens should count once.
    const std::uint64_t special_tokens = example.tally.special_tokens;
    prompt_.encode(example, shared, *prompt);
    example.tally.special_tokens = special_tokens;
    if (std::max(key->size(), prompt->size()) > max_length_) {
      // Both lose the same tokens, so that they still differ in the key alone.
      std::vector<std::size_t> lost;
      shorten(key_.locate_fields(example, shared), lost, *key);
      shorten(prompt_.locate_fields(example, shared), lost, *prompt);
      ++example.tally.cut_rows;
      example.tally.cut_tokens += std::reduce(lost.begin(), lost.end());
    }

    Scratch<char> bytes;
    auto column = columns.begin();
    add_version(*prompt, {prompt_id_, predict_id_}, *bytes, column);
    if (has_types_) {
      std::ranges::fill(*bytes, 0);
      column++->append_bytes(bytes->view());
    }
    add_version(*key, {prompt_id_, predict_id_, key_id_}, *bytes, column);
    example.tally.text_bytes += filled_.fill(example, *bytes).size();
    if (column != columns.end()) column->append_bytes(bytes->view());
    for (ColumnBatch& each : columns) each.end_row();
  }

 private:
  /// Takes `lost` tokens off the end of each field, and more if the ids are still too many.
  void shorten(std::span<const Span> fields, std::vector<std::size_t>& lost, Buffer<TokenId>& ids) const {
    lost.resize(fields.size());
    std::size_t size = ids.size();
    for (std::size_t i = 0; i < fields.size(); ++i)
      size -= lost[i] = std::min(lost[i], fields[i].end - fields[i].begin);
    if (size > max_length_ && !lose_more(fields, size - max_length_, lost)) {
      throw BadRecord("too_long",
                      fmt::format("the row exceeds {} tokens even without its fields", max_length_),
                      "Raise ‹--max-length›");
    }
    for (std::size_t i = fields.size(); i-- != 0;) {
      TokenId* const end = ids.begin() + fields[i].end;
      if (lost[i] != 0) ids.commit(std::copy(end, ids.end(), end - lost[i]));
    }
  }

  /// Fills the next columns: the ids, the attention mask, and a mask for each of `slots`.
  void add_version(Buffer<TokenId>& ids, std::initializer_list<TokenId> slots, Buffer<char>& mask,
                   std::span<ColumnBatch>::iterator& column) const {
    ColumnBatch& ids_column = *column++;
    mask.resize(ids.size());
    std::ranges::fill(mask, 1);
    column++->append_bytes(mask.view());
    for (const TokenId slot : slots) {
      std::ranges::transform(ids, mask.begin(), [slot](TokenId id) { return static_cast<char>(id == slot); });
      column++->append_bytes(mask.view());
    }
    std::ranges::replace(ids, predict_id_, mask_id_);
    ids_column.append_ids(ids.span());
  }

  PromptFormat filled_;
  SlotTemplate key_;
  SlotTemplate prompt_;
  std::uint64_t max_length_;
  bool has_types_;
  TokenId predict_id_;
  TokenId prompt_id_;
  TokenId key_id_;
  TokenId mask_id_;
};

}  // namespace

RowMaker slot_rows(const RowSetting& setting) {
  RowMaker maker{{}, {}, SlotRows(setting)};
  std::vector<Column>& columns = maker.columns;
  columns.push_back({std::string(kInputIds), ColumnLayout::ragged, setting.dtype});
  for (const char* name : {"attention_mask", "prompt_mask", "predict_mask"})
    columns.push_back(mask_column(name));
  if (has_token_types(setting.tokenizer)) columns.push_back(mask_column("token_type_ids"));
  columns.push_back({std::string(kKeyIds), ColumnLayout::ragged, setting.dtype});
  for (const char* name : {"key_attention_mask", "key_prompt_mask", "key_predict_mask", "key_trigger_mask"})
    columns.push_back(mask_column(name, kKeyIds));
  // A field of this name stays as it is.
  const bool is_taken = std::ranges::any_of(setting.variables.all(),
                                            [](const auto& variable) { return variable.name == "text"; });
  if (!is_taken && !is_kept("text", setting.options.keep)) columns.push_back({"text", ColumnLayout::text});
  return maker;
}

}  // namespace tokenmill
