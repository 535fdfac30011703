#include "encoders/chat/media/media_expander.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "encoders/chat/media/media_places.h"
#include "encoders/chat/media/media_rows.h"
#include "encoders/chat/media/media_sources.h"
#include "encoders/chat/media/run_planner.h"
#include "encoders/chat/media/tag_writer.h"
#include "jinja/strings.h"
#include "records/record.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace {

constexpr const char* kUseHook = "Supply the tokens with ‹--media-hook›";

std::string choose_family(const Tokenizer& tokenizer, const ChatOptions& options, const MediaStyle* style) {
  if (style == nullptr) return own_media_family(tokenizer, options.media);
  if (!options.media.empty())
    throw std::invalid_argument("‹--media› is for Jinja templates; a named one has its own family");
  return style->family;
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
      processor_(tokenizer, family_, style, options.media_settings),
      folder_(options.media_dir),
      reader_(services.media_reader),
      hook_(services.media_hook) {
  if (!folder_.empty() && !std::filesystem::is_directory(folder_))
    throw std::invalid_argument("‹--media-dir›: " + printable(folder_.string()) + " is no folder");
  if (!hook_ && processor_.asks_transformers())
    transformers_ = TransformersProcessor::make(tokenizer, options.media_settings);
}

std::string MediaExpander::identity() const {
  return transformers_ ? family_ + " in transformers " + transformers_->version() : family_;
}

bool MediaExpander::is_left_to_transformers(Medium medium) const {
  return !hook_ && processor_.recipe(medium) != nullptr && !processor_.recipe(medium)->rule;
}

bool MediaExpander::takes(Medium medium) const {
  const std::size_t i = index_of(medium);
  return (hook_ || processor_.recipe(medium) != nullptr) && !is_left_to_transformers(medium) &&
         !(style_ != nullptr ? style_->tags[i] : processor_.placeholders[i]).empty();
}

std::string MediaExpander::placeholder_for(Medium medium) const {
  const std::size_t i = index_of(medium);
  const std::string_view type = kMediumNames[i];
  const auto refuse = [&](const std::string& cause, const std::string& remedy) {
    throw BadRecord("media", fmt::format("the conversation has media ({}), but {}", quote(type), cause),
                    remedy);
  };
  const std::string needs_own_code = "only the model's own code can count them for " + quote(family_);
  const std::string takes_none = quote(family_) + " takes none of that type";
  if (!takes_any() && !family_.empty()) refuse(needs_own_code, kUseHook);
  if (!takes_any()) {
    refuse(style_ != nullptr ? "the template is for text"
                             : "the model has no processor that says how to count them",
           style_ != nullptr ? "Use a template for such media"
                             : "Pass the model's name or folder, which has its processor. Name its family "
                               "with ‹--media› otherwise");
  }
  const MediaRecipe* recipe = processor_.recipe(medium);
  const bool lacks_tag = style_ != nullptr && style_->tags[i].empty() && processor_.takes_any();
  if (lacks_tag || (!hook_ && recipe == nullptr)) refuse(takes_none, "Take it out");
  std::string placeholder = processor_.placeholders[i];
  if (is_left_to_transformers(medium)) {
    if (style_ != nullptr && !recipe->unsupported.empty())
      refuse("tokenmill cannot follow the model's processor in " + recipe->unsupported, kUseHook);
    if (!transformers_) refuse(needs_own_code, "Use the command that pip installs, with transformers");
    try {
      placeholder = transformers_->placeholders()[i];
    } catch (const std::invalid_argument& fault) {
      refuse(needs_own_code + ", and transformers says " + quote(fault.what(), 200), kUseHook);
    }
    if (placeholder.empty()) refuse(takes_none, "Take it out");
  }
  const auto check_token = [&](const std::string& token) {
    if (!token.empty() && tokenizer_.token_to_id(token)) return;
    refuse(token.empty() ? "no placeholder is known for them" : "the tokenizer has no token " + quote(token),
           style_ != nullptr ? "Use the model's own tokenizer"
                             : fmt::format("Name it with ‹--media-setting {}_token=TOKEN›", type));
  };
  const bool is_counted = !hook_ && recipe->rule;
  if (is_counted && !recipe->reads_header) return {};
  if (is_counted && !recipe->id) check_token(recipe->token);
  const std::string_view tag = style_ != nullptr ? style_->tags[i] : std::string_view();
  if (style_ == nullptr || (!tag.empty() && tag.find(kMediaSlot) == tag.npos)) check_token(placeholder);
  return placeholder;
}

void MediaExpander::prepare(Conversation& conversation, Arena& arena, std::string* file_log) const {
  if (!conversation.has_media() && !conversation.has_media_parts) return;
  place_media(conversation, arena);
  if (style_ != nullptr) {
    write_parts_as_tags(conversation, arena);
    check_swift_extras(conversation);
  }
  std::array<std::string, 3> placeholders;
  for (const Medium medium : kAllMedia) {
    std::vector<MediaItem>& items = conversation.media[index_of(medium)];
    if (items.empty()) continue;
    placeholders[index_of(medium)] = placeholder_for(medium);
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i].medium = medium;
      items[i].index = i;
      plan(items[i], placeholders[index_of(medium)], arena, file_log);
    }
  }
  if (style_ == nullptr) write_parts_for_template(conversation, placeholders, arena);
}

void MediaExpander::write_tag(MediaItem& item, Arena& arena) const {
  std::string tag = style_->tags[index_of(item.medium)];
  // A run without tokens still has a place.
  if (item.placeholder == kMediaMark && tag.find(kMediaSlot) == tag.npos) tag += kMediaSlot;
  if (tag.empty() || tag.find(kMediaSlot) != tag.npos) item.placeholder = kMediaMark;
  const std::string number = std::to_string(item.index + 1);
  item.written = arena.copy(jinja::replace(arena, jinja::string(tag.empty() ? kMediaSlot : tag),
                                           jinja::string("{{NUMBER}}"), jinja::string(number), -1)
                                .text());
}

void MediaExpander::plan(MediaItem& item, const std::string& placeholder, Arena& arena,
                         std::string* file_log) const {
  const Medium medium = item.medium;
  item.placeholder = tokenizer_.token_to_id(placeholder).value_or(kMediaMark);
  if (style_ != nullptr) write_tag(item, arena);
  item.files.clear();
  if (medium == Medium::video && item.source.is(Kind::list) && item.source.size != 0) {
    for (const Data& frame : item.source.list())
      item.files.push_back(find_media_file(Medium::image, frame, folder_, file_log));
  } else {
    item.files.push_back(find_media_file(medium, item.source, folder_, file_log));
  }
  item.path = path_of(item.source, item.files, arena);
  try {
    hook_ ? ask_hook(item) : read_headers(item);
  } catch (const std::invalid_argument& fault) {
    const bool is_guess = item.files[0].path.empty() && location_of(item.source);
    throw BadRecord("media_unreadable", "cannot read " + describe_media(medium, item.source) +
                                            (is_guess ? ", which is no file, as base64: " : ": ") +
                                            quote(fault.what(), 200));
  }
}

void MediaExpander::ask_hook(MediaItem& item) const {
  item.hooked = hook_(std::string(kMediumNames[index_of(item.medium)]), item.files, item.index);
  std::vector<TokenId>& ids = item.hooked.ids;
  const std::vector<TokenId> of_text = tokenizer_.encode(item.hooked.text, false);
  ids.insert(ids.begin(), of_text.begin(), of_text.end());
  const auto beyond = std::ranges::find_if(ids, [this](TokenId id) { return id >= tokenizer_.id_limit(); });
  if (beyond != ids.end())
    throw Error(fmt::format("the media hook gave the id {}, which the tokenizer lacks", *beyond));
}

void MediaExpander::read_headers(MediaItem& item) const {
  if (!processor_.recipe(item.medium)->reads_header) return;
  if (!reader_) {
    throw Error("this tokenmill was built without Python, so it cannot read images, audio or video",
                "Use the command that pip installs, with the extra [media].");
  }
  item.headers.clear();
  for (const MediaFile& file : item.files) item.headers.push_back(reader_(file));
}

Row MediaExpander::encode(const ChatFormat& format, const RowRequest& request) const {
  std::vector<const MediaItem*> items;
  for (const std::vector<MediaItem>& listed : request.conversation.media) {
    for (const MediaItem& item : listed) {
      if (item.message < request.weights.size()) items.push_back(&item);
    }
  }
  std::ranges::sort(items, {}, &MediaItem::order);
  const bool is_named = style_ != nullptr;
  const bool asks = std::ranges::any_of(
      items, [this](const MediaItem* item) { return is_left_to_transformers(item->medium); });
  RunPlanner planner(tokenizer_, processor_, items, is_named);
  if (hook_) {
    planner.take_hooked();
  } else if (is_named || !asks) {
    planner.count();
    if (asks) planner.ask_alone(*transformers_);
  }
  RowRequest edited = request;
  if (!is_named && !items.empty()) {
    edited.edits_for = [&](const TracedChat& chat) {
      return planner.edits_for(chat, asks ? transformers_.get() : nullptr);
    };
  }
  Row row = format.encode(edited);
  if (!items.empty()) planner.insert_into(row);
  // A processor, unlike a tokenizer, adds BOS to a rendered chat that has none.
  add_missing_prefix(row, processor_.prefix);
  return row;
}

}  // namespace tokenmill::chat
