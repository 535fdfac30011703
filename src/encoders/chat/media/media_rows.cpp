#include "encoders/chat/media/media_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "jinja/printing.h"
#include "records/record.h"
#include "store/media_column.h"

namespace tokenmill::chat {
namespace {

/// The items that have one placeholder, the next one last.
using WaitingItems = std::map<TokenId, std::vector<const MediaItem*>>;

void check_pairing(const Row& row, const WaitingItems& waiting) {
  for (const auto& [placeholder, items] : waiting) {
    const auto found = static_cast<std::size_t>(std::ranges::count(row.ids, placeholder));
    if (found == items.size()) continue;
    const std::string_view type = kMediumNames[index_of(items[0]->medium)];
    throw BadRecord(
        "media_mismatch",
        fmt::format("the row has {} for {}", count_of(found, "placeholder"), count_of(items.size(), type)),
        found > items.size() ? "Take the spare ones out of the text" : "Use a template that writes them all");
  }
}

std::vector<bool> kept_with_all_runs(const Row& row, std::size_t length, bool from_left) {
  std::vector<bool> kept(row.ids.size());
  std::size_t count = 0;
  for (const MediaRun& run : row.media) {
    std::fill_n(kept.begin() + static_cast<std::ptrdiff_t>(run.start), run.item.tokens, true);
    count += run.item.tokens;
  }
  if (count >= length) return {};
  for (std::size_t i = 0; count < length; ++i) {
    auto is_kept = kept[from_left ? kept.size() - 1 - i : i];
    count += is_kept ? 0 : 1;
    is_kept = true;
  }
  return kept;
}

std::vector<bool> kept_with_whole_runs(const Row& row, std::size_t length, bool from_left) {
  std::size_t cut = from_left ? row.ids.size() - length : length;
  for (const MediaRun& run : row.media) {
    const std::size_t margin = run.has_markers ? 1 : 0;
    const std::size_t begin = run.start - std::min(run.start, margin);
    const std::size_t end = std::min<std::size_t>(run.start + run.item.tokens + margin, row.ids.size());
    if (begin < cut && cut < end) cut = from_left ? end : begin;
  }
  std::vector<bool> kept(row.ids.size(), from_left);
  std::fill_n(kept.begin(), cut, !from_left);
  return kept;
}

}  // namespace

void add_missing_prefix(Row& row, std::span<const TokenId> prefix) {
  if (prefix.empty() || (!row.ids.empty() && row.ids[0] == prefix[0])) return;
  row.ids.insert(row.ids.begin(), prefix.begin(), prefix.end());
  row.weights.insert(row.weights.begin(), prefix.size(), 0);
  for (Range& answer : row.answers) answer = {answer.begin + prefix.size(), answer.end + prefix.size()};
}

void insert_runs(Row& row, std::span<const MediaItem* const> items, bool has_markers) {
  WaitingItems waiting;
  for (auto item = items.rbegin(); item != items.rend(); ++item)
    waiting[(*item)->placeholder].push_back(*item);
  check_pairing(row, waiting);
  const std::vector<TokenId> ids = std::exchange(row.ids, {});
  const std::vector<TokenId> targets = std::exchange(row.targets, {});
  const std::vector<float> weights = std::exchange(row.weights, {});
  std::vector<std::size_t> moved_to;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    moved_to.push_back(row.ids.size());
    const auto next = waiting.find(ids[i]);
    if (next == waiting.end()) {
      row.ids.push_back(ids[i]);
    } else {
      const MediaItem& item = *next->second.back();
      next->second.pop_back();
      row.media.push_back({item, row.ids.size(), has_markers});
      row.ids.insert(row.ids.end(), item.ids.begin(), item.ids.end());
      row.ids.resize(moved_to.back() + item.tokens, item.placeholder);
    }
    row.weights.resize(row.ids.size(), next == waiting.end() ? weights[i] : 0);
    if (!targets.empty()) row.targets.resize(row.ids.size(), targets[i]);
  }
  moved_to.push_back(row.ids.size());
  for (Range& answer : row.answers) answer = {moved_to[answer.begin], moved_to[answer.end]};
}

bool truncate_around_media(Row& row, std::size_t length, bool from_left, bool keeps_all) {
  const std::vector<bool> kept =
      (keeps_all ? kept_with_all_runs : kept_with_whole_runs)(row, length, from_left);
  if (std::ranges::count(kept, true) == 0) return false;
  std::vector<std::size_t> moved_to(kept.size() + 1);
  for (std::size_t i = 0; i < kept.size(); ++i) moved_to[i + 1] = moved_to[i] + (kept[i] ? 1 : 0);
  const auto shorten = [&](auto& values) {
    if (values.empty()) return;
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (kept[i]) values[moved_to[i]] = values[i];
    }
    values.resize(moved_to.back());
  };
  shorten(row.ids);
  shorten(row.targets);
  shorten(row.weights);
  if (from_left) row.weights[0] = 0;
  for (const Range& answer : row.answers) {
    if (!answer.empty() && kept[answer.begin] && !kept[answer.end - 1]) row.has_stop = false;
  }
  const auto is_lost = [&](const MediaRun& run) {
    return !keeps_all && !kept[std::min(run.start, kept.size() - 1)];
  };
  row.notes.add("media_cut", std::erase_if(row.media, is_lost));
  for (MediaRun& run : row.media) run.start = moved_to[run.start];
  row.notes.add("cut");
  row.notes.add("cut_tokens", kept.size() - row.ids.size());
  return true;
}

std::string media_json(const Row& row) {
  Arena arena;
  std::string json = "[";
  for (const auto& [item, start, has_markers] : row.media) {
    json +=
        fmt::format(R"({}{{"type": "{}", "path": {}, "start": {}, "tokens": {}, "grid": [{}]}})",
                    json.size() == 1 ? "" : ", ", kMediumNames[index_of(item.medium)],
                    jinja::to_json(arena, item.path).text(), start, item.tokens, fmt::join(item.grid, ", "));
  }
  return json + "]";
}

void note_media(const Row& row, Notes& notes) {
  for (const MediaRun& run : row.media) {
    notes.add(kMediaCounts[index_of(run.item.medium)]);
    notes.add("media_tokens", run.item.tokens);
  }
}

}  // namespace tokenmill::chat
