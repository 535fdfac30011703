#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "base/json.h"
#include "encoders/chat/media/families.h"
#include "encoders/chat/media/text_edits.h"
#include "encoders/chat/traced_chat.h"
#include "jinja/clock.h"
#include "tokenmill/chat.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

/// A medium's tokens in a row.
struct MediaRun {
  /// Borrows from the conversation.
  const MediaItem* item;
  std::size_t start;
  std::size_t tokens;
  std::vector<std::int64_t> grid;
  /// Whether a token on either side, such as <|vision_start|>, belongs to it.
  bool has_markers;
};

struct Row {
  std::vector<TokenId> ids;
  /// For each id; 0 where it is not trained.
  std::vector<float> weights;
  /// The labels of trained ids, if any differs from its id; otherwise empty.
  std::vector<TokenId> targets;
  /// The tokens of each trained answer.
  std::vector<Range> answers;
  /// Whether the last of those ends with an end-of-turn token.
  bool has_stop = true;
  std::size_t text_bytes = 0;
  Notes notes;
  /// What the template has not written. Whether that makes the record bad is for the caller to say.
  std::vector<LeftOut> left_out{};
  /// Of unpaired preference data.
  bool is_desirable = true;
  /// Whether the trained ids at its end are a decoder's labels, and no input.
  bool is_seq2seq = false;
  /// A format leaves this empty.
  std::vector<MediaRun> media{};
  /// The tokens of each of the request's edits.
  std::vector<Range> edited{};
};

/// All its ids, or those that an encoder-decoder's encoder takes.
inline std::span<const TokenId> input_ids_of(const Row& row) {
  if (!row.is_seq2seq) return row.ids;
  const auto answer = std::ranges::find_if(row.weights, [](float weight) { return weight > 0; });
  return std::span(row.ids).first(static_cast<std::size_t>(answer - row.weights.begin()));
}

struct RowRequest {
  const Conversation& conversation;
  /// One for each message that goes into the row; only those of answers count.
  std::span<const float> weights;
  /// Of all tokens outside the answers.
  float frame_weight = 0;
  bool add_generation_prompt = false;
  /// Whether other rows train the answers whose weight is 0 here, whatever the record says on them.
  bool is_one_of_several = false;
  /// For a model's own template: what its media change in the rendered text. It may be empty.
  std::function<std::vector<TextEdit>(const TracedChat&)> edits_for{};
};

/// The answers that are trained unless the record says otherwise.
inline ChatOptions::Train train_of(const ChatOptions& options) {
  return options.train.value_or(options.pairs || options.unpaired ? ChatOptions::Train::last
                                                                  : ChatOptions::Train::all);
}

/// A way to write conversations as ids. It is immutable, and many threads use it at once.
class ChatFormat {
 public:
  virtual ~ChatFormat() = default;

  /// Throws BadRecord.
  virtual Row encode(const RowRequest& request) const = 0;
  /// All that tells its rows from another format's.
  virtual Json identity() const = 0;
  /// What a tokenizer's "chat_template" must be to render these rows. Null if it is that already.
  virtual Json as_chat_template() const = 0;
  /// Null unless the template may ask for the date.
  virtual std::shared_ptr<jinja::Clock> clock() const { return nullptr; }
  /// False if it surely does not read a message's member of that name.
  virtual bool may_read(std::string_view /*member*/) const { return false; }
  /// Whether tool arguments that come as text are always read as JSON.
  virtual bool parses_arguments() const { return false; }
  /// Null for a model's own template, which gets media as content parts. Any other format gets them as tags,
  /// and passes its texts through a TagWriter. The caller expands the placeholders.
  virtual const MediaStyle* media_style() const { return nullptr; }
  virtual bool is_seq2seq() const { return false; }
  /// Whether the first token of a row that was cut on the left may be trained.
  virtual bool trains_first_token() const { return false; }
};

}  // namespace tokenmill::chat
