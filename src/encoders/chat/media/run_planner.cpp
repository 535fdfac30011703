#include "encoders/chat/media/run_planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/printable.h"
#include "base/utf8.h"
#include "encoders/chat/media/media_sources.h"
#include "records/record.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace {

/// Gives the k-th `token` the length of the k-th run.
std::vector<TokenId> with_whole_runs(std::span<const TokenId> ids, TokenId token,
                                     std::span<const std::uint64_t> runs) {
  if (runs.empty()) return {ids.begin(), ids.end()};
  if (std::ranges::count(ids, token) != std::ssize(runs)) {
    throw BadRecord("media", "the tokenizer does not keep the token for media whole within a text",
                    "Use the model's own tokenizer");
  }
  std::vector<TokenId> whole;
  auto run = runs.begin();
  for (const TokenId id : ids) whole.insert(whole.end(), id == token ? *run++ : 1, id);
  return whole;
}

TransformersProcessor::Reply ask_transformers(const TransformersProcessor& transformers,
                                              std::string_view text,
                                              std::span<const MediaItem* const> items) try {
  return transformers.process(text, items);
} catch (const std::invalid_argument& fault) {
  throw BadRecord("media_processor", "the model's processor fails: " + quote(fault.what(), 300));
}

}  // namespace

RunPlanner::RunPlanner(const Tokenizer& tokenizer, const Processor& processor,
                       std::span<const MediaItem* const> items, bool is_named)
    : tokenizer_(tokenizer), processor_(processor), items_(items), is_named_(is_named), texts_(items.size()) {
  const auto seconds = [](const MediaHeader& sound) {
    return sound.frames == 0 ? 0 : static_cast<double>(sound.frames) / sound.rate;
  };
  for (const MediaItem* item : items) {
    const MediaRecipe* recipe = processor.recipe(item->medium);
    PlannedRun& run = runs_.emplace_back();
    run.item = item;
    run.has_markers = recipe != nullptr && recipe->has_markers;
    run.token = recipe != nullptr ? tokenizer.token_to_id(recipe->token).value_or(item->placeholder)
                                  : item->placeholder;
    if (item->medium == Medium::audio && !item->headers.empty())
      longest_sound_ = std::ranges::max(longest_sound_, item->headers[0], {}, seconds);
  }
}

void RunPlanner::add_tokens(std::uint64_t count) {
  tokens_ += count;
  if (tokens_ > kMaxMediaTokens) reject_many_media_tokens();
}

void RunPlanner::take_hooked() {
  for (PlannedRun& run : runs_) {
    run.ids = run.item->hooked.ids;
    run.grid = run.item->hooked.grid;
    add_tokens(run.ids.size());
  }
}

MediaShape RunPlanner::shape_of(const MediaItem& item, const MediaRecipe& recipe) const {
  MediaShape shape{.is_list = item.source.is(Kind::list)};
  if (item.headers.empty()) return shape;
  if (item.medium == Medium::audio) {
    shape.sound = item.headers[0];
    shape.longest = longest_sound_;
    if (shape.sound.frames == 0 || !(shape.sound.rate > 0)) reject_media_size("it has no samples");
  }
  for (const MediaHeader& header : item.headers) {
    Pixels size{static_cast<double>(header.height), static_cast<double>(header.width)};
    // transformers turns an image upright, and ms-swift does not.
    if (header.is_turned && !is_named_) size = {size.width, size.height};
    if (recipe.shrink_to_pixels != 0 && size.height * size.width > recipe.shrink_to_pixels) {
      const double ratio = size.width / size.height;
      const double height = std::sqrt(recipe.shrink_to_pixels / ratio);
      size = {std::floor(height), std::floor(height * ratio)};
    }
    if (item.medium != Medium::audio && size.height * size.width == 0) reject_media_size("it has no pixels");
    shape.sizes.push_back(size);
  }
  if (item.medium == Medium::video)
    shape.frames = recipe.sample(shape.is_list ? MediaHeader{.frames = item.headers.size()} : item.headers[0],
                                 shape.is_list);
  return shape;
}

void RunPlanner::count_one(std::size_t i, const MediaRecipe& recipe, std::size_t index) {
  PlannedRun& run = runs_[i];
  const MediaLayout layout = recipe.rule(shape_of(*run.item, recipe));
  MediaText& written = texts_[i] = recipe.wording.write(layout, recipe.token, index);
  add_tokens(std::reduce(written.runs.begin(), written.runs.end()));
  for (const double side : layout.grid) run.grid.push_back(static_cast<std::int64_t>(side));
  if (written.text.empty()) {
    run.ids.assign(written.runs.empty() ? 0 : written.runs[0], recipe.id.value_or(run.token));
  } else if (is_named_) {
    run.ids = with_whole_runs(tokenizer_.encode(written.text, false), run.token, written.runs);
    for (std::size_t at = 0, size = 0; at < written.letters.size(); at += size) {
      size = utf8::decode(&written.letters[at]).size;
      std::ranges::copy(tokenizer_.encode(written.letters.substr(at, size), false),
                        std::back_inserter(run.ids));
    }
  }
  run.ids.insert(run.ids.begin(), recipe.head_ids.begin(), recipe.head_ids.end());
  run.ids.insert(run.ids.end(), recipe.tail_ids.begin(), recipe.tail_ids.end());
}

void RunPlanner::count() {
  using Company = Processor::Company;
  const auto count_of_type = [&](Medium medium) {
    return std::ranges::count(items_, medium, &MediaItem::medium);
  };
  const Company company = is_named_ && count_of_type(Medium::video) != 0 ? Company::video
                          : count_of_type(Medium::image) > 1             ? Company::images
                                                                         : Company::none;
  std::array<std::size_t, 3> seen{};
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const MediaItem& item = *items_[i];
    const MediaRecipe& recipe = *processor_.recipe(item.medium, company);
    try {
      if (recipe.rule) count_one(i, recipe, seen[index_of(item.medium)]++);
    } catch (const BadRecord& fault) {
      throw BadRecord(fault.reason(),
                      "cannot take " + describe_media(item.medium, item.source) + ": " + fault.what(),
                      std::string(fault.remedy()));
    }
  }
}

void RunPlanner::ask_alone(const TransformersProcessor& transformers) {
  const std::array<std::string, 3> placeholders = transformers.placeholders();
  std::vector<const MediaItem*> asked;
  std::string text;
  for (const MediaItem* item : items_) {
    if (processor_.recipe(item->medium)->rule) continue;
    (text += asked.empty() ? "" : "\n") += placeholders[index_of(item->medium)];
    asked.push_back(item);
  }
  const TransformersProcessor::Reply reply = ask_transformers(transformers, text, asked);
  auto edit = reply.edits.begin();
  for (PlannedRun& run : runs_) {
    if (processor_.recipe(run.item->medium)->rule) continue;
    run.ids = tokenizer_.encode(edit++->text, false);
    add_tokens(run.ids.size());
  }
}

std::vector<TextEdit> RunPlanner::ask_in_place(const TracedChat& chat,
                                               const TransformersProcessor& transformers) {
  const std::array<std::string, 3> placeholders = transformers.placeholders();
  for (const Medium medium : kAllMedia) {
    const auto items = static_cast<std::size_t>(std::ranges::count(items_, medium, &MediaItem::medium));
    if (items != 0)
      check_pairing(medium, find_in_template(chat, placeholders[index_of(medium)]).size(), items);
  }
  TransformersProcessor::Reply reply = ask_transformers(transformers, chat.text, items_);
  add_tokens(reply.ids.size());
  TracedChat edited;
  edited.text = chat.text;
  apply_edits(reply.edits, edited, {});
  Row expected;
  expected.ids = tokenizer_.encode(edited.text, false);
  add_missing_prefix(expected, processor_.prefix);
  if (expected.ids != reply.ids) {
    throw BadRecord("media_processor", "the model's processor changes more of the text than the placeholders",
                    "Use a named template, or supply the tokens with ‹--media-hook›");
  }
  edited_.resize(items_.size());
  std::iota(edited_.begin(), edited_.end(), 0);
  return std::move(reply.edits);
}

std::vector<TextEdit> RunPlanner::write_in_place(const TracedChat& chat) {
  std::vector<TextEdit> edits;
  for (const Medium medium : kAllMedia) {
    const std::size_t first = edited_.size();
    for (std::size_t i = 0; i < items_.size(); ++i) {
      if (items_[i]->medium == medium && !texts_[i].text.empty()) edited_.push_back(i);
    }
    if (edited_.size() == first) continue;
    const MediaRecipe& recipe = *processor_.recipe(medium);
    const std::vector<Range> places = find_in_template(chat, recipe.placeholder);
    check_pairing(medium, places.size(), edited_.size() - first);
    const std::size_t before = recipe.replaces.find(recipe.placeholder);
    for (Range place : places) {
      if (before <= place.begin &&
          chat.text.compare(place.begin - before, recipe.replaces.size(), recipe.replaces) == 0)
        place = {place.begin - before, place.begin - before + recipe.replaces.size()};
      edits.push_back({place, texts_[edited_[edits.size()]].text});
    }
  }
  return edits;
}

std::vector<TextEdit> RunPlanner::edits_for(const TracedChat& chat,
                                            const TransformersProcessor* transformers) {
  return transformers != nullptr ? ask_in_place(chat, *transformers) : write_in_place(chat);
}

void RunPlanner::insert_into(Row& row) {
  std::vector<std::size_t> order(edited_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t edit) { return row.edited[edit].end; });
  // A token that spans two media counts for the first.
  std::size_t done = 0;
  for (const std::size_t edit : order) {
    PlannedRun& run = runs_[edited_[edit]];
    const Range place{std::max(row.edited[edit].begin, done), std::max(row.edited[edit].end, done)};
    run.place = place;
    run.ids = with_whole_runs(std::span(row.ids).subspan(place.begin, place.end - place.begin), run.token,
                              texts_[edited_[edit]].runs);
    done = place.end;
  }
  insert_runs(row, runs_);
}

}  // namespace tokenmill::chat
