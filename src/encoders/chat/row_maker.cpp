#include "encoders/chat/row_maker.h"

#include "base/require.h"
#include "encoders/chat/named/swift_behaviour.h"
#include "encoders/chat/template_source.h"
#include "store/label_column.h"

namespace tokenmill::chat {
namespace {

using Train = ChatOptions::Train;
using TooLong = ChatOptions::TooLong;

ChatOptions checked(const BuildOptions& all) {
  ChatOptions options = all.chat;
  require(all.add_eod && all.eod.empty() && !all.keep_empty,
          "--eod, --no-eod and --keep-empty do not apply to chats");
  require(all.max_length != 0, "the maximum length must be 1 or more");
  require(all.max_length || options.too_long == TooLong::drop, "--too-long needs --max-length");
  require(!options.row_per_answer || !options.pairs, "--row-per-answer and --pairs exclude each other");
  require(!options.row_per_answer || options.train != Train::everything,
          "--row-per-answer and --train everything exclude each other");
  require(options.too_long != TooLong::turns || (!options.pairs && !options.row_per_answer),
          "--too-long turns would take away the answer that --pairs or --row-per-answer is about");
  require(options.too_long != TooLong::split || (!options.pairs && !options.row_per_answer),
          "--too-long split does not go with --pairs or --row-per-answer");
  require(!options.unpaired || !(options.pairs || options.row_per_answer || options.replica ||
                                 options.too_long == TooLong::turns || options.too_long == TooLong::split),
          "--unpaired stores one row for each label, so it does not go with --pairs, --row-per-answer, "
          "--replica, "
          "--too-long turns or --too-long split");
  require(options.model_name.size() <= 2 && options.model_author.size() <= 2,
          "give a model's name or author once, or in Chinese and then in English");
  if (all.field != BuildOptions().field) options.rename[all.field] = "messages";
  return options;
}

std::optional<bool> splitting_for(const Tokenizer& tokenizer, const BuildOptions& options) {
  if (options.split_special_tokens) return options.split_special_tokens;
  if (tokenizer.splits_special_tokens()) return true;
  return options.chat.replica ? std::optional(false) : std::nullopt;
}

}  // namespace

RowMaker::RowMaker(const Tokenizer& tokenizer, const BuildOptions& options)
    : tokenizer_(tokenizer),
      options_(checked(options)),
      split_special_tokens_(splitting_for(tokenizer, options)),
      format_(make_format(tokenizer, options_, options.jinja_fallback, split_special_tokens_)),
      table_(options_, options.keep),
      losses_(options_),
      limit_{options.max_length, options_.too_long, format_->media_style() != nullptr,
             !named::SwiftBehaviour(options_.swift_version).masks_first_token_after_truncation},
      media_(tokenizer, options, format_->media_style()) {}

Json RowMaker::identity() const {
  constexpr std::string_view kTrain[] = {"all", "last", "everything"};
  constexpr std::string_view kLong[] = {"drop", "cut", "cut-left", "turns", "split"};
  Json identity =
      Json::object({{"chat_template", format_->identity()},
                    {"rename", Json::Object(options_.rename.begin(), options_.rename.end())},
                    {"model_name", Json::Array(options_.model_name.begin(), options_.model_name.end())},
                    {"model_author", Json::Array(options_.model_author.begin(), options_.model_author.end())},
                    {"parse_arguments", options_.parse_arguments},
                    {"train", options_.train ? Json(kTrain[static_cast<int>(*options_.train)]) : Json()},
                    {"row_per_answer", options_.row_per_answer},
                    {"pairs", options_.pairs},
                    {"unpaired", options_.unpaired},
                    {"accept_loss", losses_.identity()},
                    {"replica", options_.replica},
                    {"loss_scale", options_.loss_scale},
                    {"split_special_tokens", split_special_tokens_ ? Json(*split_special_tokens_) : Json()},
                    {"max_length", limit_.length ? Json(*limit_.length) : Json()},
                    {"too_long", kLong[static_cast<int>(options_.too_long)]}});
  if (media_.takes_any()) identity.set("media", media_.identity());
  return identity;
}

std::vector<std::int32_t> labels_of(const Row& row) {
  std::vector<std::int32_t> labels(row.ids.size());
  const std::vector<TokenId>& targets = row.targets.empty() ? row.ids : row.targets;
  for (std::size_t i = 0; i < labels.size(); ++i)
    labels[i] = row.weights[i] > 0 ? static_cast<std::int32_t>(targets[i]) : kUntrained;
  return labels;
}

}  // namespace tokenmill::chat
