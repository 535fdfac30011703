#include "sampling/loader/overflow.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <string>

#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "base/threads.h"
#include "sampling/loader/crops.h"
#include "sampling/numbers.h"
#include "store/metadata.h"

namespace tokenmill {
namespace {

void fit_long_row(const RowSpan& row, const Sources& sources, const LoaderSettings& settings,
                  std::uint64_t epoch, std::vector<RowSpan>& row_spans, DatasetReport& losses) {
  const DatasetSettings& own = settings.datasets[row.source];
  const auto limit = static_cast<std::uint32_t>(*settings.length);
  const Overflow overflow = own.overflow.value_or(Overflow::drop);
  const std::uint32_t offered = overflow == Overflow::split  ? row.size
                                : overflow == Overflow::drop ? 0
                                                             : limit;
  const std::uint32_t start =
      overflow == Overflow::crop ? crop_start(row, limit, settings.seed, epoch, own.shuffle_key) : 0;
  std::uint32_t kept = 0;
  for (std::uint32_t begin = 0, size = 0; begin < offered; begin += size) {
    size = std::min(limit, offered - begin);
    if (own.avoids_lone_token && limit > 2 && offered - begin - size == 1) --size;
    const RowSpan row_span{row.source, kept == 0, row.row, start + begin, size};
    if (!sources.trains(row_span)) continue;
    row_spans.push_back(row_span);
    kept += size;
  }
  if (kept == 0) {
    ++losses.dropped_rows;
    losses.dropped_tokens += row.size;
  } else {
    ++(overflow == Overflow::split ? losses.split_rows : losses.cut_rows);
    losses.cut_tokens += row.size - kept;
  }
}

std::string describe_long_rows(const Dataset& dataset, const RowSurvey& survey, std::uint64_t length) {
  const std::optional<Origin> origin = dataset.origin(survey.first_long_row);
  return fmt::format("{} has {} above {} tokens, out of {}: the longest has {}, and the first is row {}{}",
                     printable(dataset.path().string()), count_of(survey.long_rows, "row"),
                     with_commas(length), with_commas(dataset.size()), with_commas(survey.longest),
                     survey.first_long_row,
                     origin ? fmt::format(", from {}:{}", printable(origin->file), origin->line) : "");
}

}  // namespace

void fit_row(const RowSpan& row, const Sources& sources, const LoaderSettings& settings, std::uint64_t epoch,
             std::vector<RowSpan>& row_spans, DatasetReport& losses) {
  if (row.size == 0 && settings.layout == BatchLayout::packed) {
    ++losses.dropped_rows;
  } else if (row.size <= settings.length.value_or(row.size)) {
    row_spans.push_back(row);
  } else {
    fit_long_row(row, sources, settings, epoch, row_spans, losses);
  }
}

RowSurvey survey_rows(const Sources& sources, const LoaderSettings& settings, std::uint32_t source) {
  constexpr std::uint64_t kRowsInTask = std::uint64_t{1} << 18;
  const std::uint64_t rows = sources.reader(source).rows();
  RowSurvey total;
  std::mutex mutex;
  const auto survey_part = [&](std::size_t task) {
    RowSurvey part;
    std::vector<RowSpan> row_spans;
    DatasetReport unused;
    for (std::uint64_t row = task * kRowsInTask; row < std::min(rows, (task + 1) * kRowsInTask); ++row) {
      const std::uint32_t size = sources.length(source, row);
      part.longest = std::max<std::uint64_t>(part.longest, size);
      if (size > settings.length.value_or(size) && part.long_rows++ == 0) part.first_long_row = row;
      row_spans.clear();
      fit_row({.source = source, .row = row, .size = size}, sources, settings, 0, row_spans, unused);
      part.row_spans += row_spans.size();
      part.served_rows += row_spans.empty() ? 0 : 1;
      for (const RowSpan& row_span : row_spans) part.served_tokens += row_span.size;
    }
    const std::lock_guard lock(mutex);
    total.row_spans += part.row_spans;
    total.served_rows += part.served_rows;
    total.served_tokens += part.served_tokens;
    total.long_rows += part.long_rows;
    total.longest = std::max(total.longest, part.longest);
    total.first_long_row = std::min(total.first_long_row, part.first_long_row);
  };
  parallel_for(divide_up(rows, kRowsInTask), default_threads(), survey_part, settings.poll);
  return total;
}

void refuse_broken_pairs(const Sources& sources, const LoaderSettings& settings) {
  const auto is_rejected_side = [](const ServedColumn& served) {
    return served.role == ColumnRole::rejected_ids;
  };
  if (settings.version == 1 || std::ranges::none_of(sources.columns(), is_rejected_side)) return;
  require(settings.layout == BatchLayout::padded &&
              std::ranges::count(settings.datasets, Overflow::split, &DatasetSettings::overflow) == 0,
          "the sides of a preference pair cannot be packed or split\n"
          "  Serve them padded, with another overflow; or pass columns=[] for the chosen side alone.");
}

void refuse_long_rows(const Sources& sources, const LoaderSettings& settings) {
  const auto is_split = [](const DatasetSettings& own) { return own.overflow == Overflow::split; };
  require(!settings.keep_ends.value_or(false) || !settings.length ||
              !std::ranges::all_of(settings.datasets, is_split),
          "keep_ends applies to rows that are cut or cropped, and long text is split\n"
          "  Pass overflow=\"crop\" or overflow=\"cut\".");
  std::string faults;
  std::uint64_t longest = 0;
  bool can_truncate = true;
  bool can_crop = true;
  for (std::uint32_t source = 0; source < sources.mix().size() && settings.length; ++source) {
    if (settings.datasets[source].overflow) continue;
    const RowSurvey survey = survey_rows(sources, settings, source);
    if (survey.long_rows == 0) continue;
    const Dataset& dataset = sources.mix()[source].dataset;
    faults += describe_long_rows(dataset, survey, *settings.length) + "\n";
    longest = std::max(longest, survey.longest);
    can_truncate &= !has_media(manifest_of(dataset));
    can_crop &= !has_targets(dataset);
  }
  if (faults.empty()) return;
  throw std::invalid_argument(fmt::format(
      "{}  Such rows cannot be split. Raise `{}` to {}, build again with a `max_length`, or choose what to "
      "lose: "
      "overflow=\"drop\" leaves them out{}{}.{}",
      faults, settings.max_tokens == settings.length ? "max_tokens" : "length", longest,
      can_truncate ? ", \"cut\" keeps their start" : "", can_crop ? ", \"crop\" keeps a random part" : "",
      sources.mix().size() > 1 ? " To choose for one dataset alone, pass overflow={dataset: \"drop\"}."
                               : ""));
}

}  // namespace tokenmill
