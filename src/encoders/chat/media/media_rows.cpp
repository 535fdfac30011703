#include "encoders/chat/media/media_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/hash.h"
#include "base/text.h"
#include "jinja/printing.h"
#include "records/record.h"
#include "store/media_column.h"

namespace tokenmill::chat {
namespace {

using PlacedRun = std::pair<Range, const PlannedRun*>;

/// In the row's order.
std::vector<PlacedRun> place_runs(const Row& row, std::span<const PlannedRun> runs) {
  struct Claim {
    Medium medium;
    std::vector<const PlannedRun*> waiting{};
    std::size_t found = 0;
  };
  std::vector<PlacedRun> placed;
  std::vector<bool> is_taken(row.ids.size());
  std::map<TokenId, Claim> claims;
  for (const PlannedRun& run : runs) {
    claims.try_emplace(run.token, Claim{run.item->medium});
    Claim& claim = claims.try_emplace(run.item->placeholder, Claim{run.item->medium}).first->second;
    if (!run.place) {
      claim.waiting.push_back(&run);
      continue;
    }
    placed.emplace_back(*run.place, &run);
    for (std::size_t i = run.place->begin; i < run.place->end; ++i) is_taken[i] = true;
  }
  for (std::size_t i = 0; i < row.ids.size(); ++i) {
    const auto claimed = is_taken[i] ? claims.end() : claims.find(row.ids[i]);
    if (claimed == claims.end()) continue;
    Claim& claim = claimed->second;
    if (claim.found < claim.waiting.size()) placed.emplace_back(Range{i, i + 1}, claim.waiting[claim.found]);
    ++claim.found;
  }
  for (const auto& [id, claim] : claims) {
    const auto items = static_cast<std::size_t>(
        std::ranges::count(runs, claim.medium, [](const PlannedRun& run) { return run.item->medium; }));
    // Those with a place have had their placeholders.
    const std::size_t others = items - std::min(items, claim.waiting.size());
    check_pairing(claim.medium, claim.found + others, claim.waiting.size() + others);
  }
  std::ranges::stable_sort(placed, {},
                           [](const PlacedRun& run) { return std::pair(run.first.begin, run.first.end); });
  return placed;
}

std::vector<bool> kept_with_all_runs(const Row& row, std::size_t length, bool from_left) {
  std::vector<bool> kept(row.ids.size());
  std::size_t count = 0;
  for (const MediaRun& run : row.media) {
    std::fill_n(kept.begin() + static_cast<std::ptrdiff_t>(run.start), run.tokens, true);
    count += run.tokens;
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
    const std::size_t end = std::min<std::size_t>(run.start + run.tokens + margin, row.ids.size());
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
  for (MediaRun& run : row.media) run.start += prefix.size();
}

void check_pairing(Medium medium, std::size_t placeholders, std::size_t items) {
  if (placeholders == items) return;
  throw BadRecord(
      "media_mismatch",
      fmt::format("the row has {} for {}", count_of(placeholders, "placeholder"),
                  count_of(items, kMediumNames[index_of(medium)])),
      placeholders > items ? "Take the spare ones out of the text" : "Use a template that writes them all");
}

void insert_runs(Row& row, std::span<const PlannedRun> runs) {
  const std::vector<PlacedRun> placed = place_runs(row, runs);
  const std::vector<TokenId> ids = std::exchange(row.ids, {});
  const std::vector<TokenId> targets = std::exchange(row.targets, {});
  const std::vector<float> weights = std::exchange(row.weights, {});
  std::vector<std::size_t> moved_to;
  const auto keep_until = [&](std::size_t end) {
    for (std::size_t i = moved_to.size(); i < end; ++i) {
      moved_to.push_back(row.ids.size());
      row.ids.push_back(ids[i]);
      row.weights.push_back(weights[i]);
      if (!targets.empty()) row.targets.push_back(targets[i]);
    }
  };
  for (const auto& [place, run] : placed) {
    keep_until(place.begin);
    moved_to.resize(place.end, row.ids.size());
    row.media.push_back({run->item, row.ids.size(), run->ids.size(), run->grid, run->has_markers});
    row.ids.insert(row.ids.end(), run->ids.begin(), run->ids.end());
    row.weights.resize(row.ids.size());
    if (!targets.empty()) row.targets.resize(row.ids.size());
  }
  keep_until(ids.size());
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
  for (const MediaRun& run : row.media) {
    const MediaItem& item = *run.item;
    json += fmt::format(R"({}{{"type": "{}", "path": {}, "start": {}, "tokens": {}, "grid": [{}])",
                        json.size() == 1 ? "" : ", ", kMediumNames[index_of(item.medium)],
                        jinja::to_json(arena, item.path).text(), run.start, run.tokens,
                        fmt::join(run.grid, ", "));
    // Bytes are found again only by their place in the record.
    const bool is_embedded =
        std::ranges::any_of(item.files, [](const MediaFile& file) { return file.path.empty(); });
    if (is_embedded) {
      Hasher hasher;
      for (const MediaFile& file : item.files)
        hasher.update(file.path.empty() ? file.bytes : file.path.native());
      json += fmt::format(R"(, "index": {}, "xxh128": "{}")", item.index, hasher.hex());
    }
    json += '}';
  }
  return json + "]";
}

void note_media(const Row& row, Notes& notes) {
  for (const MediaRun& run : row.media) {
    notes.add(kMediaCounts[index_of(run.item->medium)]);
    notes.add("media_tokens", run.tokens);
  }
}

}  // namespace tokenmill::chat
