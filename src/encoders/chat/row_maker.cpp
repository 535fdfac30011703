#include "encoders/chat/row_maker.h"

#include "base/require.h"
#include "encoders/chat/template_source.h"
#include "store/label_column.h"

namespace tokenmill::chat {
namespace {

using Train = ChatOptions::Train;
using TooLong = ChatOptions::TooLong;

ChatOptions checked(const RowOptions& all, ChatOptions options) {
  require(all.add_eod && all.eod.empty() && !all.keep_empty,
          "‹--eod›, ‹--no-eod› and ‹--keep-empty› do not apply to chats");
  require(all.max_length != 0, "the maximum length must be 1 or more");
  require(all.max_length || options.too_long == TooLong::drop, "‹--too-long› needs ‹--max-length›");
  require(!options.row_per_answer || !options.pairs, "‹--row-per-answer› and ‹--pairs› exclude each other");
  require(!options.row_per_answer || options.train != Train::everything,
          "‹--row-per-answer› and ‹--train everything› exclude each other");
  require(options.too_long != TooLong::turns || (!options.pairs && !options.row_per_answer),
          "‹--too-long turns› would take away the answer that ‹--pairs› or ‹--row-per-answer› is about");
  require(options.too_long != TooLong::split || (!options.pairs && !options.row_per_answer),
          "‹--too-long split› does not go with ‹--pairs› or ‹--row-per-answer›");
  require(!options.unpaired || !(options.pairs || options.row_per_answer || options.replica ||
                                 options.too_long == TooLong::turns || options.too_long == TooLong::split),
          "‹--unpaired› stores one row for each label, so it does not go with ‹--pairs›, ‹--row-per-answer›, "
          "‹--replica›, "
          "‹--too-long turns› or ‹--too-long split›");
  require(options.model_name.size() <= 2 && options.model_author.size() <= 2,
          "give a model's name or author once, or in Chinese and then in English");
  if (!all.field.empty()) options.rename[all.field] = "messages";
  return options;
}

std::optional<bool> splitting_for(const Tokenizer& tokenizer, const RowOptions& options, bool is_replica) {
  if (options.split_special_tokens) return options.split_special_tokens;
  if (tokenizer.splits_special_tokens()) return true;
  return is_replica ? std::optional(false) : std::nullopt;
}

}  // namespace

RowMaker::RowMaker(const Tokenizer& tokenizer, const RowOptions& options, const ChatOptions& own,
                   const ChatServices& services)
    : tokenizer_(tokenizer),
      options_(checked(options, own)),
      split_special_tokens_(splitting_for(tokenizer, options, own.replica)),
      format_(make_format(tokenizer, options_, services, split_special_tokens_)),
      table_(options_, options.keep),
      losses_(options_),
      limit_{options.max_length, options_.too_long, format_->media_style() != nullptr,
             format_->trains_first_token()},
      media_(tokenizer, own, services, format_->media_style()) {}

Json RowMaker::identity() const {
  return Json::object(
      {{"chat_template", format_->identity()},
       {"split_special_tokens", split_special_tokens_ ? Json(*split_special_tokens_) : Json()},
       {"media", media_.identity()}});
}

std::vector<std::int32_t> labels_of(const Row& row) {
  std::vector<std::int32_t> labels(row.ids.size());
  const std::vector<TokenId>& targets = row.targets.empty() ? row.ids : row.targets;
  for (std::size_t i = 0; i < labels.size(); ++i)
    labels[i] = row.weights[i] > 0 ? static_cast<std::int32_t>(targets[i]) : kIgnoreIndex;
  if (row.is_seq2seq) labels.erase(labels.begin(), labels.begin() + std::ssize(input_ids_of(row)));
  return labels;
}

}  // namespace tokenmill::chat
