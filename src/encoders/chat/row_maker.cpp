#include "encoders/chat/row_maker.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/require.h"
#include "encoders/chat/media/media_rows.h"
#include "encoders/chat/template_source.h"
#include "jinja/errors.h"
#include "jinja/printing.h"
#include "store/label_column.h"

namespace tokenmill::chat {
namespace {

using Train = ChatOptions::Train;
using TooLong = ChatOptions::TooLong;

constexpr std::string_view kTooLong = "too_long";
constexpr std::string_view kNothingToTrain = "nothing_to_train";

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
  if (all.field != BuildOptions().field) options.rename[all.field] = "messages";
  return options;
}

ChatOptions as_read_for(const ChatFormat& format, ChatOptions options) {
  options.parse_arguments |= format.parses_arguments();
  return options;
}

bool has_trained(const Row& row) {
  return std::ranges::any_of(row.weights, [](float weight) { return weight > 0; });
}

void cut(Row& row, std::size_t length, const ChatOptions& options) {
  const bool from_left = options.too_long == TooLong::cut_left;
  const std::size_t lost = row.ids.size() - length;
  row.notes.add("cut");
  row.notes.add("cut_tokens", lost);
  const auto shorten = [&](auto& items) {
    const auto first = from_left ? items.begin() : items.end() - static_cast<std::ptrdiff_t>(lost);
    items.erase(first, first + static_cast<std::ptrdiff_t>(lost));
  };
  shorten(row.ids);
  shorten(row.weights);
  if (!row.targets.empty()) shorten(row.targets);
  if (from_left) {
    // Nothing comes before the first token to predict it from, which earlier ms-swift versions overlook.
    constexpr auto kCurrent = ChatOptions::SwiftVersion::v4_5_2;
    if (options.swift_version.value_or(kCurrent) == kCurrent) row.weights[0] = 0;
  } else if (std::ranges::any_of(row.answers,
                                 [&](const Range& one) { return one.begin < length && length < one.end; })) {
    row.has_stop = false;
  }
}

std::string_view take_in_parts(const Row& row, std::size_t length, Notes& notes, RowMaker::Take take) {
  std::size_t text_bytes = row.text_bytes;
  bool has_row = false;
  for (std::size_t begin = 0; begin < row.ids.size(); begin += length) {
    const std::size_t end = std::min(begin + length, row.ids.size());
    Row part;
    part.ids.assign(row.ids.data() + begin, row.ids.data() + end);
    part.weights.assign(row.weights.data() + begin, row.weights.data() + end);
    if (!row.targets.empty()) part.targets.assign(row.targets.data() + begin, row.targets.data() + end);
    part.weights[0] = 0;
    if (!has_trained(part)) {
      notes.add("cut_tokens", end - begin);
      continue;
    }
    part.text_bytes = std::exchange(text_bytes, 0);
    has_row = true;
    take({&part, 1});
  }
  notes.add("split");
  return has_row ? "" : kNothingToTrain;
}

bool are_same(const Conversation& one, const Conversation& other) {
  Arena arena;
  const auto is_same = [&](const MediaItem& left, const MediaItem& right) {
    return jinja::are_equal(arena, left.source, right.source);
  };
  for (std::size_t i = 0; i < one.media.size(); ++i) {
    if (!std::ranges::equal(one.media[i], other.media[i], is_same)) return false;
  }
  // As JSON, since Python's == takes 1, 1.0 and true for the same. Sides mostly differ at their ends.
  const auto json_of = [&](const Message& message) { return jinja::to_json(arena, message.fields).text(); };
  return std::ranges::equal(one.messages | std::views::reverse, other.messages | std::views::reverse, {},
                            json_of, json_of);
}

}  // namespace

RowMaker::RowMaker(const Tokenizer& tokenizer, const BuildOptions& options)
    : options_(checked(options)),
      train_(options_.train.value_or(options_.pairs ? Train::last : Train::all)),
      max_length_(options.max_length),
      split_special_tokens_(options.split_special_tokens || tokenizer.splits_special_tokens()),
      format_(make_format(tokenizer, options_, options.jinja_fallback, split_special_tokens_)),
      layouts_(as_read_for(*format_, options_)),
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
                    {"train", kTrain[static_cast<int>(train_)]},
                    {"row_per_answer", options_.row_per_answer},
                    {"pairs", options_.pairs},
                    {"loss_scale", options_.loss_scale},
                    {"split_special_tokens", split_special_tokens_},
                    {"max_length", max_length_ ? Json(*max_length_) : Json()},
                    {"too_long", kLong[static_cast<int>(options_.too_long)]}});
  if (media_.takes_any()) identity.set("media", media_.identity());
  return identity;
}

std::vector<float> RowMaker::weights_of(const Conversation& conversation) const {
  const std::vector<Message>& messages = conversation.messages;
  std::vector<float> weights(messages.size(), frame_weight());
  bool is_last_round = true;
  bool has_answer = false;
  for (std::size_t i = messages.size(); i-- != 0;) {
    const Message& message = messages[i];
    if (message.role == Role::user && has_answer) is_last_round = false;
    if (message.role != Role::assistant) continue;
    has_answer = true;
    const auto [loss, scale] = message.calls_training().or_else(message.training);
    weights[i] = loss.value_or(train_ != Train::last || is_last_round) ? scale.value_or(1) : 0;
    if (weights[i] != 0 && weights[i] != 1 && !options_.loss_scale) {
      throw BadRecord(
          "weighted",
          fmt::format("message {} has the weight {}, which labels cannot hold", i + 1, weights[i]),
          "Pass --loss-scale to store weights");
    }
  }
  return weights;
}

bool RowMaker::keep_whole_turns(RowRequest request, Row& row) const {
  const std::vector<Message>& messages = request.conversation.messages;
  std::vector<std::size_t> counts;
  for (std::size_t count = 1; count < messages.size(); ++count) {
    if (messages[count - 1].role == Role::assistant && messages[count].role == Role::user)
      counts.push_back(count);
  }
  const std::size_t whole = row.ids.size();
  // Each try is rendered anew, since a template may write the last answer unlike the others.
  for (std::size_t low = 0, high = counts.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    Conversation start = request.conversation;
    start.messages.resize(counts[middle]);
    Row shorter = encode({start, weights_of(start), request.frame_weight, request.add_generation_prompt});
    if (shorter.ids.size() > *max_length_) {
      high = middle;
    } else {
      row = std::move(shorter);
      low = middle + 1;
    }
  }
  if (row.ids.size() == whole) return false;
  row.notes.add("cut");
  row.notes.add("cut_tokens", whole - row.ids.size());
  return true;
}

Row RowMaker::encode(const RowRequest& request) const {
  Row row = format_->encode(request);
  media_.expand(request, row);
  return row;
}

std::string_view RowMaker::make_row(RowRequest request, Row& row) const {
  row = encode(request);
  if (max_length_ && row.ids.size() > *max_length_ && options_.too_long != TooLong::split) {
    if (options_.too_long == TooLong::drop) return kTooLong;
    if (options_.too_long == TooLong::turns) {
      if (!keep_whole_turns(request, row)) return kTooLong;
    } else if (row.media.empty()) {
      cut(row, *max_length_, options_);
    } else if (!cut_around_media(row, *max_length_, options_.too_long == TooLong::cut_left,
                                 format_->media_style() != nullptr)) {
      return kTooLong;
    }
  }
  if (!request.add_generation_prompt && !has_trained(row)) return kNothingToTrain;
  if (!row.has_stop) row.notes.add("without_stop_token");
  note_media(row, row.notes);
  return {};
}

std::string_view RowMaker::make_pair(const Example& example, Notes& notes, Take take) const {
  if (!example.rejected)
    throw BadRecord("no_pair", R"(the record has no "rejected" answer)",
                    "Name its field with --rename OLD=rejected");
  if (are_same(example.chosen, *example.rejected)) return "equal_pair";
  Row rows[2];
  for (Row& row : rows) {
    const Conversation& side = &row == rows ? example.chosen : *example.rejected;
    if (const std::string_view unwanted = make_row({side, weights_of(side), frame_weight()}, row);
        !unwanted.empty())
      return unwanted;
    notes.add(row.notes);
  }
  take(rows);
  return {};
}

std::string_view RowMaker::make_answer_rows(const Conversation& conversation, Notes& notes, Take take) const {
  const std::vector<float> all = weights_of(conversation);
  std::string_view unwanted = kNothingToTrain;
  bool has_row = false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == 0) continue;
    std::vector<float> weights(i + 1);
    weights[i] = all[i];
    Row row;
    unwanted = make_row({conversation, weights}, row);
    if (!unwanted.empty()) {
      notes.add("answers_without_row");
      continue;
    }
    has_row = true;
    notes.add(row.notes);
    take({&row, 1});
  }
  return has_row ? "" : unwanted;
}

std::string_view RowMaker::make(std::span<const Value> values, bool add_generation_prompt, Notes& notes,
                                Take take, std::string* file_log) const try {
  Arena arena;
  Example example = layouts_.read(values, arena, notes);
  media_.prepare(example.chosen, arena, file_log);
  if (options_.pairs && example.rejected) media_.prepare(*example.rejected, arena, file_log);
  if (options_.pairs) return make_pair(example, notes, take);
  if (example.rejected) notes.add("rejected_left_out");
  if (options_.row_per_answer) return make_answer_rows(example.chosen, notes, take);
  Row row;
  const std::string_view unwanted =
      make_row({example.chosen, weights_of(example.chosen), frame_weight(), add_generation_prompt}, row);
  if (!unwanted.empty()) return unwanted;
  notes.add(row.notes);
  if (max_length_ && row.ids.size() > *max_length_)
    return example.chosen.has_media() ? kTooLong : take_in_parts(row, *max_length_, notes, take);
  take({&row, 1});
  return {};
} catch (const jinja::Unsupported& lack) {
  throw BadRecord("malformed_chat", std::string("the record calls for ") + lack.what());
}

std::vector<std::int32_t> labels_of(const Row& row) {
  std::vector<std::int32_t> labels(row.ids.size());
  const std::vector<TokenId>& targets = row.targets.empty() ? row.ids : row.targets;
  for (std::size_t i = 0; i < labels.size(); ++i)
    labels[i] = row.weights[i] > 0 ? static_cast<std::int32_t>(targets[i]) : kUntrained;
  return labels;
}

}  // namespace tokenmill::chat
