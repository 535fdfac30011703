#include <fmt/format.h>

#include <limits>

#include "base/scratch.h"
#include "base/text.h"
#include "encoders/prompt/prompt_format.h"
#include "encoders/prompt/row_maker.h"
#include "encoders/prompt/task_tokens.h"
#include "tokenizer/batching/truncation.h"

namespace tokenmill {
namespace {

using Item = PostProcessor::Item;

Truncation truncation_for(const RowSetting& setting) {
  const TokenizerSource& source = setting.tokenizer.engine().source();
  Truncation truncation;
  truncation.strategy = Truncation::Strategy::longest_first;
  truncation.max_length = setting.options.max_length.value_or(std::numeric_limits<std::size_t>::max());
  // "No limit" is written as 1e30, which is no integer here.
  if (const Json& limit = source.config["model_max_length"]; limit.is_integer() && limit.as_integer() > 0)
    truncation.max_length = std::min<std::size_t>(truncation.max_length, limit.as_count());
  truncation.side = source.config["truncation_side"] == Json("left") ? Side::left : Side::right;
  truncation.favors_first = !source.use_fast;
  return truncation;
}

class PlainRows {
 public:
  explicit PlainRows(const RowSetting& setting)
      : tokenizer_(setting.tokenizer),
        encoding_{setting.options.split_special_tokens.value_or(tokenizer_.splits_special_tokens())},
        slots_(tokenizer_),
        truncation_(truncation_for(setting)),
        has_types_(has_token_types(tokenizer_)) {
    const PromptOptions& options = setting.prompt;
    formats_.emplace_back(options.format, setting.variables);
    if (!options.pair_format.empty()) formats_.emplace_back(options.pair_format, setting.variables);
    const PostProcessor& frames = tokenizer_.engine().post_processor();
    frame_ = formats_.size() == 1 ? frames.single() : frames.pair();
    special_count_ = static_cast<std::size_t>(std::ranges::count(frame_, Item::Kind::special, &Item::kind));
    if (truncation_.max_length < special_count_ + formats_.size()) {
      throw std::invalid_argument(fmt::format("a maximum length of {} leaves no room for text beside {}",
                                              truncation_.max_length,
                                              count_of(special_count_, "special token")));
    }
  }

  void operator()(Example& example, std::span<ColumnBatch> columns) const {
    std::array<Scratch<TokenId>, 2> ids;
    Scratch<char> bytes;
    for (std::size_t i = 0; i < formats_.size(); ++i) {
      example.tally.special_tokens +=
          tokenizer_.engine().encode(formats_[i].fill(example, *bytes), *ids[i], encoding_);
      example.tally.text_bytes += bytes->size();
      slots_.check_absent(ids[i]->span());
    }
    const Truncated cut = truncate_to_fit(ids[0]->size(), ids[1]->size(), example.tally);

    bytes->clear();
    for (const Item& item : frame_) {
      const std::size_t text = item.kind == Item::Kind::second_text ? 1 : 0;
      const auto [begin, end] = cut.texts[text];
      const std::span<const TokenId> run = item.kind == Item::Kind::special
                                               ? std::span(&item.id, 1)
                                               : ids[text]->span().subspan(begin, end - begin);
      columns[0].append_ids(run);
      bytes->commit(std::fill_n(bytes->prepare(run.size()), run.size(), static_cast<char>(item.type_id)));
    }
    if (has_types_) columns[2].append_bytes(bytes->view());
    std::ranges::fill(*bytes, 1);
    columns[1].append_bytes(bytes->view());
    for (ColumnBatch& column : columns) column.end_row();
  }

 private:
  Truncated truncate_to_fit(std::size_t first, std::size_t second, Tally& tally) const {
    const std::size_t size = first + second + special_count_;
    if (size <= truncation_.max_length) return {{{0, first}, {0, second}}};
    ++tally.cut_rows;
    tally.cut_tokens += size - truncation_.max_length;
    std::vector<Truncated> truncations;
    truncate(first, formats_.size() == 2 ? std::optional(second) : std::nullopt, special_count_, truncation_,
             truncations);
    return truncations[0];
  }

  Tokenizer tokenizer_;
  EncodeOptions encoding_;
  SlotIds slots_;
  Truncation truncation_;
  bool has_types_;
  std::vector<PromptFormat> formats_;
  std::span<const Item> frame_;
  std::size_t special_count_;
};

}  // namespace

RowMaker plain_rows(const RowSetting& setting) {
  const TokenizerEngine& engine = setting.tokenizer.engine();
  RowMaker maker{
      {{std::string(kInputIds), ColumnLayout::ragged, setting.dtype}, mask_column("attention_mask")},
      {{engine.prefix_ids().begin(), engine.prefix_ids().end()},
       {engine.suffix_ids().begin(), engine.suffix_ids().end()}},
      PlainRows(setting)};
  if (has_token_types(setting.tokenizer)) maker.columns.push_back(mask_column("token_type_ids"));
  return maker;
}

}  // namespace tokenmill
