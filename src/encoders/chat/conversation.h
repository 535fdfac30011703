#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "jinja/value.h"
#include "tokenmill/media.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

using jinja::Arena;
using jinja::Kind;
using Data = jinja::Value;

enum class Role : std::uint8_t { system, user, assistant, tool };

/// What the record says on training a message.
struct Training {
  std::optional<bool> loss{};
  std::optional<float> scale{};

  bool is_off() const { return !loss.value_or(true) || scale.value_or(1) == 0; }
  Training or_else(const Training& other) const {
    return {loss ? loss : other.loss, scale ? scale : other.scale};
  }
};

struct Message {
  Role role;
  /// In OpenAI's form, without nulls. Its content is text, a list of parts, or a tool's data. Its reasoning
  /// is text or a list of parts. A part that is not to be trained has the member kUntrainedPart.
  Data fields;
  Training training{};

  /// Of tool calls that came as messages of their own, and were joined to this one.
  struct LaterCalls {
    Training training;
    /// Whether a message without calls came before them, be it empty.
    bool follow_text;
  };
  std::optional<LaterCalls> later_calls{};

  Training calls_training() const { return later_calls ? later_calls->training : training; }
  void train_unless_flagged(bool is_trained) {
    if (later_calls) later_calls->training.loss = later_calls->training.loss.value_or(is_trained);
    training.loss = training.loss.value_or(is_trained);
  }
};

enum class Medium : std::uint8_t { image, video, audio };

inline constexpr Medium kAllMedia[] = {Medium::image, Medium::video, Medium::audio};
inline constexpr std::string_view kMediumNames[] = {"image", "video", "audio"};
/// What stands for each in a message's text.
inline constexpr std::string_view kMediaTags[] = {"<image>", "<video>", "<audio>"};

inline std::size_t index_of(Medium medium) { return static_cast<std::size_t>(medium); }

struct MediaItem {
  /// A path or a data URI; or, for a video, a list of those for its frames.
  Data source;

  // MediaExpander::prepare() sets the rest.
  Medium medium = Medium::image;
  /// The message that has its tag, and its position among the conversation's media of any type.
  std::size_t message = 0;
  std::size_t order = 0;
  /// What a named template writes for the tag.
  std::string_view written{};
  /// The id that a format writes once, and whose place the run takes.
  TokenId placeholder = 0;
  /// One, or one for each of a video's frames.
  std::vector<MediaFile> files{};
  std::vector<MediaHeader> headers{};
  /// What a hook has said, with its text among the ids.
  MediaExpansion hooked{};
  /// What a row keeps. `index` is its position among the conversation's media of its type.
  Data path{};
  std::size_t index = 0;
};

/// Borrows from an Arena and from the record.
struct Conversation {
  std::vector<Message> messages;
  /// A list, or None.
  Data tools = jinja::none();
  /// For retrieval: a list, or absent.
  Data documents{};
  /// For the template: a dict, or absent.
  Data variables{};
  /// Whether the record's system field is there but empty, which a named template takes for "no default".
  bool has_empty_system = false;
  /// By medium. The k-th tag of a medium stands for its k-th item.
  std::array<std::vector<MediaItem>, 3> media{};

  /// Whether a message's content may have parts for media that are not listed yet.
  bool has_media_parts = false;

  bool has_media() const { return !media[0].empty() || !media[1].empty() || !media[2].empty(); }
};

/// What users should know about a record, counted by name. The names are literals.
class Notes {
 public:
  void add(std::string_view name, std::uint64_t count = 1) {
    if (count != 0) counts_[name] += count;
  }
  void add(const Notes& more) {
    for (const auto& [name, count] : more.counts_) add(name, count);
  }
  const std::map<std::string_view, std::uint64_t>& counts() const { return counts_; }

  /// A field may be named several times.
  void add_unread(std::string field) { unread_.insert(std::move(field)); }
  const std::set<std::string>& unread() const { return unread_; }

 private:
  std::map<std::string_view, std::uint64_t> counts_;
  std::set<std::string> unread_;
};

/// Whether a value is there. pandas writes a missing one as NaN.
inline bool is_set(const Data& value) {
  return value.is_given() && !value.is(Kind::none) && !(value.is(Kind::real) && std::isnan(value.real));
}

inline constexpr std::string_view kUntrainedPart = "untrained";

inline bool is_text_part(const Data& part) {
  return part["type"].is_text("text") && part["text"].is(Kind::string);
}

inline bool has_untrained_part(const Data& parts) {
  return parts.is(Kind::list) &&
         std::ranges::any_of(parts.list(), [](const Data& part) { return part[kUntrainedPart].is_given(); });
}

inline bool has_calls(const Message& message) { return jinja::is_true(message.fields["tool_calls"]); }

/// The name and the arguments of a tool call, or a tool's definition, with or without OpenAI's wrapper.
inline const Data& function_of(const Data& call) {
  return call["function"].is(Kind::dict) ? call["function"] : call;
}

/// The names that a message's reasoning goes by, the usual one first.
inline constexpr std::string_view kReasoningKeys[] = {"reasoning_content", "thinking", "reasoning"};
/// With those that only some templates know. All are the assistant's own words.
inline constexpr std::string_view kThoughtKeys[] = {"reasoning_content", "thinking", "reasoning", "thought",
                                                    "tool_plan"};

}  // namespace tokenmill::chat
