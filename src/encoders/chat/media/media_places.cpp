#include "encoders/chat/media/media_places.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "encoders/chat/media/tag_writer.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

using MediaCounts = std::array<std::size_t, 3>;

Data text_part(std::string_view text, Arena& arena) {
  return jinja::dict(arena, {{"type", jinja::string("text")}, {"text", jinja::string(text)}});
}

Data media_part(Medium medium, const Data& source, Arena& arena) {
  const std::string_view type = kMediumNames[index_of(medium)];
  return jinja::dict(arena, {{"type", jinja::string(type)}, {type, source}});
}

/// None if the content is a tool's data.
std::span<const Data> parts_of(const Message& message) {
  const Data& content = message.fields["content"];
  const auto is_part = [](const Data& part) { return is_text_part(part) || medium_of(part); };
  return content.is(Kind::list) && std::ranges::all_of(content.list(), is_part) ? content.list()
                                                                                : std::span<const Data>();
}

std::vector<Data> content_as_parts(const Message& message, Arena& arena) {
  const Data& content = message.fields["content"];
  if (!content.is(Kind::string)) return {parts_of(message).begin(), parts_of(message).end()};
  return content.size == 0 ? std::vector<Data>() : std::vector{text_part(content.text(), arena)};
}

void set_content(Message& message, const Data& content, Arena& arena) {
  message.fields = jinja::with_member(arena, message.fields, "content", content);
}

/// Parts bring their own sources, or else take those of the record's list in turn. Returns how many items of
/// each medium have no part.
MediaCounts match_parts(Conversation& conversation) {
  std::array<std::vector<Data>, 3> sources;
  for (const Message& message : conversation.messages) {
    for (const Data& part : parts_of(message)) {
      if (const auto medium = medium_of(part))
        sources[index_of(*medium)].push_back(part[part["type"].text()]);
    }
  }
  MediaCounts left{};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    std::vector<MediaItem>& items = conversation.media[i];
    const auto bare = static_cast<std::size_t>(std::ranges::count_if(sources[i], std::not_fn(is_set)));
    if (sources[i].empty()) {
      left[i] = items.size();
    } else if (items.empty() && bare == 0) {
      for (const Data& source : sources[i]) items.push_back({source});
    } else if (items.size() != sources[i].size()) {
      throw BadRecord("media_mismatch",
                      fmt::format(R"(the messages have {}, but "{}s" lists {})",
                                  count_of(sources[i].size(), fmt::format("{} part", kMediumNames[i])),
                                  kMediumNames[i], items.size()));
    }
  }
  return left;
}

void split_at_tags(Message& message, MediaCounts& left, Arena& arena) {
  const MediaCounts before = left;
  std::vector<Data> parts;
  for (const Data& part : content_as_parts(message, arena)) {
    const std::string_view text = is_text_part(part) ? part["text"].text() : "";
    std::size_t done = 0;
    const auto with_text = [&](std::string_view piece) {
      return jinja::with_member(arena, part, "text", jinja::string(piece));
    };
    for (FoundTag tag = find_tag(text); tag.at != text.npos; tag = find_tag(text, tag.at + 1)) {
      if (left[index_of(tag.medium)] == 0) continue;
      --left[index_of(tag.medium)];
      if (tag.at != done) parts.push_back(with_text(text.substr(done, tag.at - done)));
      parts.push_back(media_part(tag.medium, jinja::none(), arena));
      done = tag.at + kMediaTags[index_of(tag.medium)].size();
    }
    if (done == 0 || done != text.size()) parts.push_back(done == 0 ? part : with_text(text.substr(done)));
  }
  if (left != before) set_content(message, jinja::list(arena, parts), arena);
}

void put_at_start(Conversation& conversation, const MediaCounts& left, Arena& arena) {
  std::vector<Data> parts;
  for (const Medium medium : {Medium::video, Medium::audio, Medium::image})
    parts.insert(parts.end(), left[index_of(medium)], media_part(medium, jinja::none(), arena));
  if (parts.empty()) return;
  const auto first = std::ranges::find_if(
      conversation.messages, [](const Message& message) { return message.role != Role::system; });
  if (first == conversation.messages.end() || first->role == Role::tool)
    throw BadRecord("media_mismatch", "the conversation has no place for its media",
                    "Put tags such as <image> into it");
  std::ranges::copy(content_as_parts(*first, arena), std::back_inserter(parts));
  set_content(*first, jinja::list(arena, parts), arena);
}

bool has_media_part(const Message& message) {
  return std::ranges::any_of(parts_of(message), [](const Data& part) { return medium_of(part).has_value(); });
}

}  // namespace

std::optional<Medium> medium_of(const Data& part) {
  for (const Medium medium : kAllMedia) {
    if (part["type"].is_text(kMediumNames[index_of(medium)])) return medium;
  }
  return std::nullopt;
}

std::optional<Data> read_media_part(const Data& part, Arena& arena) {
  if (!part["type"].is(Kind::string)) return std::nullopt;
  std::string_view type = part["type"].text();
  if (type.starts_with("input_")) type.remove_prefix(6);
  if (type.ends_with("_url")) type.remove_suffix(4);
  const auto* name = std::ranges::find(kMediumNames, type);
  if (name == std::end(kMediumNames)) return std::nullopt;
  const Medium medium = kAllMedia[name - kMediumNames];
  const std::string url = std::string(type) + "_url";
  for (const std::string_view key : std::initializer_list<std::string_view>{
           part["type"].text(), type, url, "url", "path", "source", "value", "content"}) {
    if (jinja::is_true(part[key])) return media_part(medium, part[key], arena);
  }
  return media_part(medium, is_set(part["base64"]) || is_set(part["data"]) ? part : jinja::none(), arena);
}

void place_media(Conversation& conversation, Arena& arena) {
  MediaCounts left = match_parts(conversation);
  for (Message& message : conversation.messages) split_at_tags(message, left, arena);
  put_at_start(conversation, left, arena);
  MediaCounts used{};
  for (std::size_t i = 0; i < conversation.messages.size(); ++i) {
    for (const Data& part : parts_of(conversation.messages[i])) {
      const std::optional<Medium> medium = medium_of(part);
      if (!medium) continue;
      const std::size_t order = used[0] + used[1] + used[2];
      MediaItem& item = conversation.media[index_of(*medium)][used[index_of(*medium)]++];
      item.message = i;
      item.order = order;
    }
  }
}

void write_parts_as_tags(Conversation& conversation, Arena& arena) {
  for (Message& message : conversation.messages) {
    if (!has_media_part(message)) continue;
    if (has_untrained_part(message.fields["content"]))
      throw BadRecord("media_unsupported",
                      "a named template cannot train only a part of an answer with media");
    std::string text;
    for (const Data& part : parts_of(message)) {
      const std::optional<Medium> medium = medium_of(part);
      text += medium ? kMediaTags[index_of(*medium)] : part["text"].text();
    }
    set_content(message, jinja::string(arena.copy(std::string_view(text))), arena);
  }
}

void write_parts_for_template(Conversation& conversation, const std::array<std::string, 3>& tokens,
                              Arena& arena) {
  for (Message& message : conversation.messages) {
    if (!has_media_part(message)) continue;
    const std::span<Data> parts = arena.copy(parts_of(message));
    for (Data& part : parts) {
      if (const std::optional<Medium> medium = medium_of(part)) {
        part = jinja::with_member(arena, media_part(*medium, jinja::string(""), arena), "placeholder",
                                  jinja::string(arena.copy(std::string_view(tokens[index_of(*medium)]))));
      }
    }
    set_content(message, jinja::borrowed_list(parts), arena);
  }
}

}  // namespace tokenmill::chat
