#include "encoders/chat/named/named_format.h"

#include <algorithm>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "encoders/chat/length_limit.h"
#include "encoders/chat/markup.h"
#include "encoders/chat/media/tag_writer.h"
#include "encoders/chat/named/as_jinja.h"
#include "encoders/chat/named/drafting.h"
#include "encoders/chat/named/thinking.h"
#include "records/record.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace named {
namespace {

std::vector<Range> trained_runs(const std::vector<float>& weights) {
  std::vector<Range> runs;
  const auto is_trained = [](float weight) { return weight > 0; };
  for (auto end = weights.begin();;) {
    const auto begin = std::find_if(end, weights.end(), is_trained);
    if (begin == weights.end()) return runs;
    end = std::find_if_not(begin, weights.end(), is_trained);
    runs.push_back(
        {static_cast<std::size_t>(begin - weights.begin()), static_cast<std::size_t>(end - weights.begin())});
  }
}

/// The template's fixed texts, which hold its control tokens.
std::vector<std::string> frames_of(const Definition& it, const Tokenizer& tokenizer) {
  std::vector<std::string> frames = it.stop_words;
  for (const Pieces& pieces : {it.prefix, it.system_prefix.value_or(Pieces()), it.prompt,
                               it.chat_sep.value_or(Pieces()), it.suffix}) {
    for (const Piece& piece : pieces) {
      for (const TokenId id : piece.ids) frames.push_back(tokenizer.id_to_token(id).value_or(""));
      for (const Piece::Segment& segment : piece.segments) frames.push_back(segment.text);
    }
  }
  return frames;
}

std::vector<TokenId> ids_of(const Pieces& pieces, const TokenizerEngine& engine) {
  Buffer<TokenId> ids;
  for (const Piece& piece : pieces)
    piece.ids.empty() ? static_cast<void>(engine.encode(piece.segments[0].text, ids)) : ids.append(piece.ids);
  return {ids.begin(), ids.end()};
}

void insert_ids(Row& row, std::size_t at, std::span<const TokenId> ids, float weight) {
  const auto offset = static_cast<std::ptrdiff_t>(std::min(at, row.ids.size()));
  row.ids.insert(row.ids.begin() + offset, ids.begin(), ids.end());
  row.weights.insert(row.weights.begin() + offset, ids.size(), weight);
}

class NamedFormat final : public ChatFormat {
 public:
  NamedFormat(const std::string& name, const Json& fields, const Tokenizer& tokenizer,
              const ChatOptions& options, const JinjaFallback& fallback,
              std::optional<bool> split_special_tokens)
      : settings_(name, fields, tokenizer, options, fallback),
        tokenizer_(tokenizer),
        stops_(tokenizer, options),
        control_(tokenizer, split_special_tokens, stops_, frames_of(settings_.definition, tokenizer)),
        encoder_(tokenizer, control_) {
    const TokenizerEngine& engine = tokenizer.engine();
    if (settings_.definition.auto_add_bos) take_own_ids(engine);
    suffix_ = ids_of(settings_.definition.suffix, engine);
    if (is_seq2seq()) {
      decoder_prefix_ = ids_of(*settings_.definition.decoder_prefix, engine);
      require(!options.pairs && !options.loss_scale && settings_.train != Train::everything &&
                  options.too_long == ChatOptions::TooLong::drop && !settings_.definition.chat_sep,
              "an encoder-decoder's template has one round, and takes no ‹--pairs›, ‹--loss-scale›, "
              "‹--train everything› or ‹--too-long›");
    }
    has_stop_ = !closing_.empty() || std::ranges::any_of(suffix_, [&](TokenId id) {
      return id == engine.eos_id() || engine.added_tokens().find(id) != nullptr;
    });
    require(options.end_of_turn.empty() || !has_stop_,
            "‹--end-of-turn› is for a template that writes no stop, and this one has its suffix");
    // A suffix that spells a marker which is no token here is that of another model.
    const bool is_foreign = !has_stop_ && next_lexeme(tokenizer.decode(suffix_)).is_marker();
    const std::string stop = !options.end_of_turn.empty()    ? options.end_of_turn[0]
                             : is_foreign || options.replica ? ""
                                                             : stops_.eos;
    if (!has_stop_ && !stop.empty()) added_stop_ = {*tokenizer.token_to_id(stop)};
    // A control token in an answer stays text, and so stops nothing.
    std::ranges::copy_if(settings_.definition.stop_words, std::back_inserter(stop_words_),
                         [&](const std::string& word) {
                           return std::ranges::none_of(tokenizer.encode(word, false),
                                                       [&](TokenId id) { return control_.has(id); });
                         });
    settings_.identity.set("end_of_turn", Json::Array(stops_.named.begin(), stops_.named.end()));
  }

  Row encode(const RowRequest& request) const override try {
    Arena arena;
    std::vector<LeftOut> left_out;
    const Conversation& conversation = request.conversation;
    check_media_limits(conversation);
    const StepScope scope = settings_.scope_for(conversation, arena);
    Dialogue dialogue = arrange(request, settings_, scope, left_out);
    const std::string_view response_prefix = settle_thinking(dialogue, request, settings_, scope, left_out);
    Draft draft = write_draft(
        dialogue, settings_,
        {opening_, closing_, added_stop_, stop_words_, response_prefix, request.add_generation_prompt},
        left_out);
    const bool puts_media_first = settings_.definition.puts_media_first;
    if (conversation.has_media()) draft = with_media_written(draft, conversation, !puts_media_first);
    Row row = encoder_.encode(draft);
    if (puts_media_first) mark_media(request, row);
    row.is_seq2seq = is_seq2seq();
    if (row.is_seq2seq && has_trained(row)) open_labels(dialogue.rounds.back(), row);
    row.answers = trained_runs(row.weights);
    train_separators(row);
    for (std::size_t i = 0; i < row.targets.size(); ++i) {
      if (row.ids[i] == kMediaMark && row.weights[i] > 0)
        throw BadRecord("media", "that ms-swift version would train the place of a medium in this row");
    }
    if (!row.ids.empty() && settings_.swift.masks_first_token) row.weights[0] = 0;
    row.has_stop = has_stop_ || !added_stop_.empty();
    if (!row.has_stop && !settings_.is_replica && !request.add_generation_prompt && !row.answers.empty())
      throw ask_for_stop("");
    row.left_out = std::move(left_out);
    return row;
  } catch (const jinja::LimitExceeded& limit) {
    throw BadRecord("template_limit", std::string("the chat template was stopped: ") + limit.what());
  }

  Json identity() const override { return settings_.identity; }
  Json as_chat_template() const override {
    const auto row_of = [&](const Conversation& conversation) {
      const std::vector<float> weights(conversation.messages.size(), 1);
      return encode({conversation, weights});
    };
    return write_as_jinja(settings_, tokenizer_, {opening_, closing_, added_stop_, stop_words_, "", false},
                          row_of);
  }
  bool parses_arguments() const override { return true; }
  const MediaStyle* media_style() const override { return &settings_.definition.media; }
  bool is_seq2seq() const override { return settings_.definition.decoder_prefix.has_value(); }
  bool trains_first_token() const override { return !settings_.swift.masks_first_token_after_truncation; }

 private:
  void check_media_limits(const Conversation& conversation) const {
    const Definition& it = settings_.definition;
    std::uint64_t all = 0;
    std::uint64_t types = 0;
    for (const std::vector<MediaItem>& items : conversation.media) {
      all += items.size();
      types += items.empty() ? 0 : 1;
    }
    if (all <= it.max_media && types <= it.max_media_types) return;
    const std::string most = all > it.max_media ? count_of(it.max_media, "media file")
                                                : count_of(it.max_media_types, "type") + " of media";
    throw BadRecord("media", "the chat template takes at most " + most + " in a record");
  }

  /// The labels start at the first trained token, so an untrained part would pass for input.
  void open_labels(const Round& last, Row& row) const {
    if (std::ranges::any_of(last.answer, &Training::is_off, &AnswerPart::training))
      throw BadRecord("weighted", "an encoder-decoder's answer can only be trained as a whole");
    insert_ids(row, input_ids_of(row).size(), decoder_prefix_, 1);
  }

  /// All runs go after the row's first token, wherever their tags stood.
  static void mark_media(const RowRequest& request, Row& row) {
    for (const std::vector<MediaItem>& items : request.conversation.media) {
      for (const MediaItem& item : items) {
        if (item.message < request.weights.size()) insert_ids(row, 1, {&kMediaMark, 1}, 0);
      }
    }
  }

  void take_own_ids(const TokenizerEngine& engine) {
    opening_.assign(engine.prefix_ids().begin(), engine.prefix_ids().end());
    const auto& suffix = engine.suffix_ids();
    if (settings_.swift.opens_with_tokenizer_suffix)
      opening_.insert(opening_.end(), suffix.begin(), suffix.end());
    if (settings_.swift.closes_with_tokenizer_suffix) closing_.assign(suffix.begin(), suffix.end());
  }

  /// Where the suffix's ids follow trained ones, they end a turn, and are trained too.
  void train_separators(Row& row) const {
    for (std::size_t i = 0; i < row.answers.size(); ++i) {
      const bool is_last = i + 1 == row.answers.size();
      if (is_last && !settings_.swift.trains_last_separator) return;
      std::size_t& end = row.answers[i].end;
      if (end + suffix_.size() > (is_last ? row.ids.size() : row.answers[i + 1].begin)) continue;
      if (!std::equal(suffix_.begin(), suffix_.end(), row.ids.data() + end)) {
        if (!settings_.swift.forces_suffix_labels) continue;
        if (row.targets.empty()) row.targets = row.ids;
        std::ranges::copy(suffix_, row.targets.data() + end);
      }
      std::fill_n(row.weights.data() + end, suffix_.size(), 1);
      end += suffix_.size();
    }
  }

  Settings settings_;
  Tokenizer tokenizer_;
  StopTokens stops_;
  ControlTokens control_;
  DraftEncoder encoder_;
  std::vector<TokenId> opening_;
  std::vector<TokenId> closing_;
  std::vector<TokenId> suffix_;
  std::vector<TokenId> added_stop_;
  std::vector<TokenId> decoder_prefix_;
  std::vector<std::string> stop_words_;
  bool has_stop_ = false;
};

}  // namespace
}  // namespace named

std::unique_ptr<const ChatFormat> make_named_format(const std::string& name, const Json& fields,
                                                    const Tokenizer& tokenizer, const ChatOptions& options,
                                                    const JinjaFallback& fallback,
                                                    std::optional<bool> split_special_tokens) {
  try {
    return std::make_unique<named::NamedFormat>(name, fields, tokenizer, options, fallback,
                                                split_special_tokens);
  } catch (const JsonError& error) {
    throw TokenizerError("cannot use the chat template " + quote(name, 300) + ": " + error.what());
  }
}

}  // namespace tokenmill::chat
