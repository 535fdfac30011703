#include "sampling/loader/order.h"

#include "base/printable.h"
#include "base/text.h"
#include "sampling/numbers.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

[[noreturn]] void refuse_empty(const Dataset& dataset, const LoaderOptions& options) {
  const std::string name = printable(dataset.path().string());
  if (dataset.tokens() == 0) throw DatasetError(name + " has no tokens");
  throw DatasetError(name + " has " + count_of(dataset.tokens(), "token") + ", too few for one window of " +
                         with_commas(*options.length),
                     "Lower `length`, or turn `drop_last` off to pad the window.");
}

std::vector<double> weights_in(const Sources& sources, SourceRange range) {
  std::vector<double> weights;
  for (const auto& [dataset, weight] : std::span(sources.mix()).subspan(range.first, range.count))
    weights.push_back(weight);
  return weights;
}

}  // namespace

std::uint64_t count_units(std::uint64_t rows, std::uint64_t tokens, const LoaderSettings& settings) {
  if (settings.layout != BatchLayout::windows) return rows;
  return *settings.drop_last ? tokens / *settings.length : divide_up(tokens, *settings.length);
}

Order::Order(const Sources& sources, SourceRange range, const LoaderSettings& settings)
    : settings_(settings),
      range_(range),
      turns_(weights_in(sources, range)),
      shuffles_(settings.shuffle && !settings.group_by_length) {
  for (const auto& [dataset, weight] : std::span(sources.mix()).subspan(range.first, range.count)) {
    size_ += units_.emplace_back(count_units(dataset.size(), dataset.tokens(), settings));
    if (units_.back() == 0) refuse_empty(dataset, settings);
  }
  if (!settings.shuffle_blocks) return;
  blocks_ = settings.layout == BatchLayout::windows
                ? BlockOrder::of_windows(size_, *settings.length)
                : BlockOrder::of_rows(size_, sources.mix()[range.first].dataset.tokens());
}

std::uint64_t Order::key_for_pass(std::size_t member, std::uint64_t pass) const {
  return key_of({settings_.seed, settings_.datasets[range_.first + member].shuffle_key, pass});
}

Permutation Order::shuffle_of(std::size_t member, std::uint64_t pass) const {
  return {units_[member], key_for_pass(member, pass)};
}

Order::Draw Order::at(std::uint64_t epoch, std::uint64_t position) const {
  if (blocks_) return {range_.first, run_at(epoch, position).unit};
  const auto [member, turn] = turns_.at(epoch * size_ + position);
  const std::uint64_t units = units_[member];
  return {static_cast<std::uint32_t>(range_.first + member),
          shuffles_ ? shuffle_of(member, turn / units)(turn % units) : turn % units};
}

std::vector<RowSpan> Order::rows_at(std::uint64_t epoch, std::span<std::uint64_t> positions) const {
  if (blocks_) {
    BlockOrder::Run run{};
    std::uint64_t next_in_lane = 0;
    for (std::uint64_t& position : positions) {
      if (position != next_in_lane || run.unit == run.stop) run = run_at(epoch, position);
      next_in_lane = position + blocks_->lanes();
      position = run.unit++;
    }
  } else if (range_.count == 1 && shuffles_) {
    shuffle_of(0, epoch).apply(positions);
  }
  std::vector<RowSpan> rows(positions.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [source, row] = range_.count == 1 ? Draw{range_.first, positions[i]} : at(epoch, positions[i]);
    rows[i] = {.source = source, .row = row};
  }
  return rows;
}

void Order::set_repeats(std::uint64_t epoch, std::span<DatasetReport> reports) const {
  for (std::size_t i = 0; i < units_.size(); ++i) {
    const std::uint64_t draws = turns_.taken_by(i, (epoch + 1) * size_) - turns_.taken_by(i, epoch * size_);
    reports[range_.first + i].repeats = static_cast<double>(draws) / static_cast<double>(units_[i]);
  }
}

}  // namespace tokenmill
