#include "sampling/loader/sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <string>

#include "base/printable.h"
#include "base/text.h"
#include "sampling/loader/fingerprint.h"
#include "sampling/loader/label_sources.h"
#include "sampling/numbers.h"
#include "store/read_plan.h"

namespace tokenmill {
namespace {

ColumnRole role_in(const Dataset& dataset, std::size_t column) { return manifest_of(dataset).roles[column]; }

std::optional<std::size_t> find_column(const Dataset& dataset, std::string_view name) {
  const auto found = std::ranges::find(dataset.columns(), name, &Column::name);
  if (found == dataset.columns().end()) return std::nullopt;
  return found - dataset.columns().begin();
}

/// "labels", or for preference pairs "chosen_labels".
std::string labels_name(const Dataset& dataset) {
  std::string own = companion_name(dataset.columns().front().name, kLabels);
  return find_column(dataset, own) ? own : std::string(kLabels);
}

/// The position of the first column's per-token labels.
std::optional<std::size_t> labels_in(const Dataset& dataset) {
  const std::optional<std::size_t> position = find_column(dataset, labels_name(dataset));
  return position && is_labels(role_in(dataset, *position)) ? position : std::nullopt;
}

bool has_trained_label(const Cell& labels) {
  return with_type(labels.dtype, [&]<typename T>(T) {
    return std::ranges::any_of(std::span(static_cast<const T*>(labels.data), labels.size),
                               [](T label) { return static_cast<double>(label) != kIgnoreIndex; });
  });
}

bool follows_ids(const Dataset& dataset, std::size_t position) {
  return position == 0 || dataset.columns()[position].index == dataset.columns().front().name ||
         position == labels_in(dataset);
}

[[noreturn]] void refuse_column(const Dataset& dataset, const std::string& name, const std::string& fault) {
  std::vector<std::string> names;
  for (const Column& column : dataset.columns()) names.push_back(column.name);
  throw std::invalid_argument("the column " + quote(name) + fault + printable(dataset.path().string()) +
                              ", which has " + quote_list(names) + "\n  Name those to serve in `columns`.");
}

ServedColumn serve(const std::vector<WeightedDataset>& mix, const std::string& name) {
  ServedColumn served;
  for (const auto& [dataset, weight] : mix) {
    const std::optional<std::size_t> position = find_column(dataset, name);
    if (!position) refuse_column(dataset, name, " is missing from ");
    const Column& column = dataset.columns()[*position];
    if (served.positions.empty()) {
      served.column = column;
      served.role = role_in(dataset, *position);
      served.column.dtype = Dtype::int64;
      served.follows_ids = follows_ids(dataset, *position);
    } else if (column.layout != served.column.layout || column.shape != served.column.shape ||
               follows_ids(dataset, *position) != served.follows_ids) {
      refuse_column(dataset, name, " has another shape in ");
    }
    if (is_floating(column.dtype) && served.column.dtype != Dtype::float64)
      served.column.dtype = column.dtype;
    served.positions.push_back(*position);
  }
  return served;
}

/// Every stored column, but for those that make no sense in the layout.
std::vector<std::string> default_columns(std::span<const WeightedDataset> mix,
                                         const LoaderSettings& settings) {
  const bool has_no_mask =
      settings.version == 1 ? settings.layout == BatchLayout::packed : settings.isolates_rows();
  const bool is_text_only =
      std::ranges::none_of(mix, [](const auto& source) { return has_media(manifest_of(source.dataset)); });
  std::vector<std::string> names;
  for (const auto& [dataset, weight] : mix) {
    for (std::size_t i = 0; i < dataset.columns().size(); ++i) {
      const std::string& name = dataset.columns()[i].name;
      if (settings.layout == BatchLayout::windows && !follows_ids(dataset, i)) continue;
      if (is_text_only && role_in(dataset, i) == ColumnRole::media) continue;
      if (role_in(dataset, i) == ColumnRole::header) continue;
      // Given a mask, transformers would let packed rows attend to each other.
      if (has_no_mask && name == kAttentionMask) continue;
      names.push_back(name);
    }
  }
  return names;
}

std::vector<std::size_t> predict_masks_in(const Dataset& dataset, std::span<const ServedColumn> served) {
  std::vector<std::size_t> masks;
  for (std::size_t i = 0; i < dataset.columns().size(); ++i) {
    const Column& column = dataset.columns()[i];
    const auto is_its_ids = [&](const ServedColumn& ids) { return ids.column.name == column.index; };
    if (role_in(dataset, i) == ColumnRole::predict_mask && std::ranges::any_of(served, is_its_ids))
      masks.push_back(i);
  }
  return masks;
}

}  // namespace

bool has_targets(const Dataset& dataset) {
  return labels_in(dataset) || std::ranges::count(manifest_of(dataset).roles, ColumnRole::predict_mask) != 0;
}

bool is_plain_text(const Dataset& dataset) {
  const Manifest& manifest = manifest_of(dataset);
  return manifest.traits.row_type != RowType::example && !has_targets(dataset) &&
         std::ranges::count_if(manifest.roles, is_ids) <= 1;
}

std::vector<std::string> shared_columns(std::span<const WeightedDataset> mix,
                                        const LoaderSettings& settings) {
  std::set<std::string> optional;
  for (const auto& [dataset, weight] : mix) {
    for (std::size_t i = 0; i < dataset.columns().size(); ++i) {
      const std::string& name = dataset.columns()[i].name;
      if (!follows_ids(dataset, i) && role_in(dataset, i) != ColumnRole::media) optional.insert(name);
    }
  }
  std::erase_if(optional, [&](const std::string& name) {
    return std::ranges::all_of(
        mix, [&](const auto& source) { return find_column(source.dataset, name).has_value(); });
  });
  std::vector<std::string> names = default_columns(mix, settings);
  std::erase_if(names, [&](const std::string& name) { return optional.contains(name); });
  return names;
}

Sources::Sources(std::vector<WeightedDataset> mix, const LoaderSettings& options)
    : mix_(std::move(mix)), length_(options.length.value_or(UINT64_MAX)) {
  for (const auto& [dataset, weight] : mix_) {
    check_holds_ids(dataset);
    readers_.emplace_back(dataset);
    labels_.push_back(labels_in(dataset));
  }
  const auto is_served = [this](std::string_view name) {
    return std::ranges::any_of(columns_, [name](const auto& served) { return served.column.name == name; });
  };
  const bool is_seq2seq = has_decoder_labels(mix_, options);
  columns_.push_back(serve(mix_, mix_.front().dataset.columns().front().name));
  const std::string own_labels = labels_name(mix_.front().dataset);
  for (const std::string& name : options.columns ? *options.columns : default_columns(mix_, options)) {
    const bool per_token_labels = name == own_labels && (has_labels() || !find_column(mix_[0].dataset, name));
    const bool is_unwanted =
        options.labels == Labels::none && std::ranges::any_of(mix_, [&](const auto& source) {
          const std::optional<std::size_t> position = find_column(source.dataset, name);
          const ColumnRole role = position ? role_in(source.dataset, *position) : ColumnRole::other;
          return role == ColumnRole::rejected_labels || role == ColumnRole::decoder_labels;
        });
    if (!is_served(name) && !per_token_labels && !is_unwanted) columns_.push_back(serve(mix_, name));
  }
  const bool lacks_labels = options.labels != Labels::none && !is_served(own_labels);
  if (lacks_labels && is_seq2seq) {
    columns_.push_back(serve(mix_, own_labels));
  } else if (lacks_labels && takes_classes(mix_, options)) {
    // Without labels a model predicts, and a trainer stops for lack of a loss.
    if (has_classes(mix_)) {
      ServedColumn& classes = columns_.emplace_back(serve(mix_, std::string(kClassColumn)));
      classes.column.name = own_labels;
      classes.role = ColumnRole::labels;
    }
  } else if (lacks_labels) {
    ServedColumn labels{{own_labels, ColumnLayout::ragged, Dtype::int64}, ColumnRole::labels, true, {}};
    for (const std::optional<std::size_t>& position : labels_)
      labels.positions.push_back(position.value_or(0));
    columns_.push_back(std::move(labels));
  }

  for (const auto& [dataset, weight] : mix_) predict_masks_.push_back(predict_masks_in(dataset, columns_));
  for (std::size_t i = 1; i < columns_.size() && options.layout == BatchLayout::padded; ++i) {
    if (columns_[i].column.layout == ColumnLayout::ragged && !columns_[i].follows_ids) measured_.push_back(i);
  }
  for (std::size_t source = 0; source < mix_.size(); ++source) {
    std::set<std::size_t> read(predict_masks_[source].begin(), predict_masks_[source].end());
    for (const ServedColumn& served : columns_) read.insert(served.positions[source]);
    read_columns_.emplace_back(read.begin(), read.end());
    needs_rows_.push_back(options.isolates_rows() || labels_[source] || !predict_masks_[source].empty() ||
                          !std::ranges::all_of(columns_, [&](const ServedColumn& served) {
                            return served.follows_ids && is_by_token(source, served.positions[source]);
                          }));
  }
}

Cell Sources::read_tokens(const RowSpan& row_span, const ServedColumn& served, std::uint64_t begin,
                          std::uint64_t count) const {
  if (row_span.row == RowSpan::kNoRow) return {};
  const DatasetReader& own = reader(row_span.source);
  if (row_span.token() + begin >= own.end_of_part(row_span.token())) return {};
  return own.read_tokens(row_span.token() + begin, served.positions[row_span.source], count);
}

void Sources::measure_remote(std::span<RowSpan> rows) const {
  // Each row may take a block of the index.
  const std::size_t at_once = read_memory() / 16 / kExtentBlockBytes;
  for (std::size_t first = 0; first < rows.size(); first += at_once) {
    const std::span<RowSpan> some = rows.subspan(first, std::min(at_once, rows.size() - first));
    Holds holds;
    ReadPlan lengths(&holds);
    for (const RowSpan& row : some) {
      lengths.add_length(reader(row.source), row.row, 0);
      for (const std::size_t i : measured_)
        lengths.add_length(reader(row.source), row.row, columns_[i].positions[row.source]);
    }
    lengths.start();
    std::vector<RowSpan> long_rows;
    for (RowSpan& row : some) {
      row.size = length(row.source, row.row);
      if (row.size > length_ && labels_[row.source]) long_rows.push_back(row);
    }
    ReadPlan labels;
    for (const RowSpan& row : long_rows)
      labels.add_entry(reader(row.source), row.row, labels_[row.source].value_or(0));
    labels.start();
    for (const RowSpan& row : long_rows)
      labels.add_cell(reader(row.source), row.row, labels_[row.source].value_or(0));
    labels.start();
  }
}

void Sources::measure(std::span<RowSpan> rows) const {
  if (has_remote()) return measure_remote(rows);
  // Shuffled rows miss every cache, so the misses are started ahead.
  constexpr std::size_t kAhead = 24;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + kAhead < rows.size()) reader(rows[i + kAhead].source).prefetch_size(rows[i + kAhead].row);
    rows[i].size = length(rows[i].source, rows[i].row);
  }
}

bool Sources::has_labels() const noexcept {
  return std::ranges::any_of(labels_, [](const auto& position) { return position.has_value(); });
}

bool Sources::trains(const RowSpan& row_span, bool continues) const {
  const ReadScope scope;
  for (const std::size_t column : predict_masks_[row_span.source]) {
    const Cell mask = reader(row_span.source).read(row_span.row, column, row_span.begin, row_span.size);
    if (mask.bytes().find('\1') == std::string_view::npos) return false;
  }
  const auto cuts_answer = [&](std::size_t i) {
    return columns_[i].role == ColumnRole::decoder_labels && row_size(row_span, columns_[i]) > row_span.size;
  };
  if (!labels_[row_span.source]) return std::ranges::none_of(measured_, cuts_answer);
  const std::uint32_t skipped = continues || row_span.size == 0 ? 0 : 1;
  const auto has_target = [&](std::size_t column) {
    return has_trained_label(
        reader(row_span.source)
            .read(row_span.row, column, row_span.begin + skipped, row_span.size - skipped));
  };
  const auto loses_other_side = [&](std::size_t i) {
    return is_labels(columns_[i].role) && !has_target(columns_[i].positions[row_span.source]);
  };
  return has_target(*labels_[row_span.source]) && std::ranges::none_of(measured_, loses_other_side);
}

Json Sources::identity(std::size_t source) const {
  const auto& [dataset, weight] = mix_[source];
  Json identity = Json::object(
      {{"rows", dataset.size()}, {"tokens", dataset.tokens()}, {"fingerprint", fingerprint_of(dataset)}});
  if (mix_.size() > 1) identity.set("weight", fmt::to_string(weight));
  for (const std::size_t i : measured_) identity.set("measures " + columns_[i].column.name, true);
  return identity;
}

}  // namespace tokenmill
