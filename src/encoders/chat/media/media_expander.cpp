#include "encoders/chat/media/media_expander.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "encoders/chat/media/media_places.h"
#include "encoders/chat/media/media_rows.h"
#include "encoders/chat/media/media_sources.h"
#include "encoders/chat/media/tag_writer.h"
#include "encoders/chat/media/token_counts.h"
#include "jinja/strings.h"
#include "records/record.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace {

constexpr const char* kUseHook = "Supply the tokens with ‹--media-hook›";

std::string choose_family(const Tokenizer& tokenizer, const ChatOptions& options, const MediaStyle* style) {
  if (options.media.empty()) return style != nullptr ? style->family : own_media_family(tokenizer);
  if (style != nullptr)
    throw std::invalid_argument("‹--media› is for Jinja templates; a named one has its own family");
  if (find_media_family(options.media) == nullptr)
    throw std::invalid_argument("unknown media family " + quote(options.media) + "; there are " +
                                media_family_names());
  return options.media;
}

/// ms-swift reads more from a record with media than the tags.
void check_swift_extras(const Conversation& conversation) {
  for (const std::string_view key : {"min_pixels", "max_pixels", "total_pixels", "resized_height", "fps",
                                     "nframes", "min_frames", "max_frames", "video_start", "video_end"}) {
    if (is_set(conversation.variables[key])) {
      throw BadRecord("media_unsupported", "a record's own " + quote(key) + " is not supported",
                      "Set limits for all records with ‹--media-setting›");
    }
  }
  for (const Message& message : conversation.messages) {
    const Data& content = message.fields["content"];
    for (const std::string_view tag : {"<bbox>", "<ref-object>"}) {
      if (content.is(Kind::string) && content.text().find(tag) != tag.npos) {
        throw BadRecord("media_unsupported", "the grounding tag " + quote(tag) + " is not supported",
                        "Write the object or the box out in the text");
      }
    }
  }
}

}  // namespace

MediaExpander::MediaExpander(const Tokenizer& tokenizer, const ChatOptions& options,
                             const ChatServices& services, const MediaStyle* style)
    : tokenizer_(tokenizer),
      style_(style),
      family_(choose_family(tokenizer, options, style)),
      processor_(tokenizer, find_media_family(family_), style != nullptr, options.media_settings),
      folder_(options.media_dir),
      reader_(services.media_reader),
      hook_(services.media_hook) {
  if (!folder_.empty() && !std::filesystem::is_directory(folder_))
    throw std::invalid_argument("‹--media-dir›: " + printable(folder_.string()) + " is no folder");
}

bool MediaExpander::takes(Medium medium) const {
  const std::size_t i = index_of(medium);
  return takes_any() && !(style_ != nullptr ? style_->tags[i] : processor_.tokens[i]).empty();
}

void MediaExpander::check_taken(Medium medium) const {
  const std::size_t i = index_of(medium);
  const std::string_view type = kMediumNames[i];
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    throw BadRecord("media", fmt::format("the conversation has media ({}), but {}", quote(type), cause),
                    remedy);
  };
  if (!takes_any() && !family_.empty())
    refuse("only the model's own code can count them for " + quote(family_), kUseHook);
  if (!takes_any()) {
    refuse(style_ != nullptr ? "the template is for text"
                             : "the model has no processor that says how to count them",
           style_ != nullptr ? "Use a template for such media" : "Name its family with ‹--media›");
  }
  const std::string& token = processor_.tokens[i];
  const bool lacks_tag = style_ != nullptr && style_->tags[i].empty() && !family_.empty();
  if (lacks_tag || (!hook_ && processor_.family->tokens[i].empty()))
    refuse(quote(family_) + " takes none of that type", "Take it out");
  if (style_ != nullptr && processor_.family == nullptr) return;
  if (!hook_ && !processor_.unsupported.empty())
    refuse("tokenmill cannot follow the model's processor in " + processor_.unsupported, kUseHook);
  if (token.empty() || !tokenizer_.token_to_id(token)) {
    refuse(token.empty() ? "no placeholder is known for them" : "the tokenizer has no token " + quote(token),
           style_ != nullptr ? "Use the model's own tokenizer"
                             : fmt::format("Name it with ‹--media-setting {}_token=TOKEN›", type));
  }
}

void MediaExpander::prepare(Conversation& conversation, Arena& arena, std::string* file_log) const {
  if (!conversation.has_media() && !conversation.has_media_parts) return;
  place_media(conversation, arena);
  if (style_ != nullptr) {
    write_parts_as_tags(conversation, arena);
    check_swift_extras(conversation);
  } else {
    write_parts_for_template(conversation, processor_.tokens, arena);
  }
  std::uint64_t tokens = 0;
  for (const Medium medium : kAllMedia) {
    std::vector<MediaItem>& items = conversation.media[index_of(medium)];
    if (!items.empty()) check_taken(medium);
    for (std::size_t i = 0; i < items.size(); ++i) {
      plan(medium, i, items[i], arena, file_log);
      tokens += items[i].tokens;
      if (tokens > kMaxMediaTokens) reject_many_media_tokens();
    }
  }
}

void MediaExpander::plan(Medium medium, std::size_t index, MediaItem& item, Arena& arena,
                         std::string* file_log) const {
  item.medium = medium;
  if (style_ != nullptr) {
    const std::string& tag = style_->tags[index_of(medium)];
    const std::string number = std::to_string(index + 1);
    item.written = arena.copy(jinja::replace(arena, jinja::string(tag.empty() ? kMediaSlot : tag),
                                             jinja::string("{{NUMBER}}"), jinja::string(number), -1)
                                  .text());
  }
  const bool has_slot = item.written.find(kMediaSlot) != item.written.npos;
  if (!hook_ && has_slot)
    throw BadRecord("media", "the template's tag has a place for a hook's ids", kUseHook);
  item.placeholder = has_slot
                         ? kMediaMark
                         : tokenizer_.token_to_id(processor_.tokens[index_of(medium)]).value_or(kMediaMark);

  std::vector<MediaFile> files;
  if (medium == Medium::video && item.source.is(Kind::list) && item.source.size != 0) {
    for (const Data& frame : item.source.list())
      files.push_back(find_media_file(Medium::image, frame, folder_, file_log));
  } else {
    files.push_back(find_media_file(medium, item.source, folder_, file_log));
  }
  item.path = path_of(item.source, files, arena);
  try {
    hook_ ? ask_hook(files, index, item, arena) : count(files, item, arena);
  } catch (const std::invalid_argument& fault) {
    const bool is_guess = files[0].path.empty() && location_of(item.source);
    throw BadRecord("media_unreadable", "cannot read " + describe_media(medium, item.source) +
                                            (is_guess ? ", which is no file, as base64: " : ": ") +
                                            quote(fault.what(), 200));
  } catch (const BadRecord& fault) {
    throw BadRecord(fault.reason(),
                    "cannot take " + describe_media(medium, item.source) + ": " + fault.what(),
                    std::string(fault.remedy()));
  }
}

void MediaExpander::ask_hook(const std::vector<MediaFile>& files, std::size_t index, MediaItem& item,
                             Arena& arena) const {
  const MediaExpansion expansion = hook_(std::string(kMediumNames[index_of(item.medium)]), files, index);
  std::vector<TokenId> ids = tokenizer_.encode(expansion.text, false);
  ids.insert(ids.end(), expansion.ids.begin(), expansion.ids.end());
  const auto beyond = std::ranges::find_if(ids, [this](TokenId id) { return id >= tokenizer_.id_limit(); });
  if (beyond != ids.end())
    throw Error(fmt::format("the media hook gave the id {}, which the tokenizer lacks", *beyond));
  item.tokens = ids.size();
  item.ids = arena.copy<TokenId>(ids);
  item.grid = arena.copy<std::int64_t>(expansion.grid);
}

void MediaExpander::count(const std::vector<MediaFile>& files, MediaItem& item, Arena& arena) const {
  if (!reader_) {
    throw Error("this tokenmill was built without Python, so it cannot read images, audio or video",
                "Use the command that pip installs, with the extra [media].");
  }
  std::vector<MediaHeader> headers;
  headers.reserve(files.size());
  for (const MediaFile& file : files) headers.push_back(reader_(file));
  const TokenCount counted = item.medium == Medium::image   ? count_image(processor_, headers[0])
                             : item.medium == Medium::audio ? count_audio(processor_, headers[0])
                             : item.source.is(Kind::list)   ? count_frames(processor_, headers)
                                                            : count_video(processor_, headers[0]);
  item.tokens = counted.tokens;
  item.grid = arena.copy<std::int64_t>(counted.grid);
}

void MediaExpander::expand(const RowRequest& request, Row& row) const {
  const MediaFamily* family = processor_.family;
  // A processor, unlike a tokenizer, adds BOS to a rendered chat that has none.
  if (family != nullptr && style_ == nullptr) add_missing_prefix(row, tokenizer_.engine().prefix_ids());
  if (!request.conversation.has_media()) return;
  std::vector<const MediaItem*> items;
  for (const std::vector<MediaItem>& listed : request.conversation.media) {
    for (const MediaItem& item : listed) {
      if (item.message < request.weights.size()) items.push_back(&item);
    }
  }
  std::ranges::sort(items, {}, &MediaItem::order);
  insert_runs(row, items, family != nullptr && family->rule != MediaFamily::Rule::llava);
}

}  // namespace tokenmill::chat
