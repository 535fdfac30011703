#include "report/plots.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/text.h"
#include "report/markup.h"

namespace tokenmill {
namespace {

constexpr double kLeft = 46;
constexpr double kWidth = 440;
constexpr double kTop = 10;
constexpr double kHeight = 170;
constexpr double kBottom = kTop + kHeight;

std::string short_number(std::uint64_t number) {
  auto value = static_cast<double>(number);
  std::size_t unit = 0;
  for (; value >= 1000 && unit < 4; ++unit) value /= 1000;
  return fmt::format("{:.3g}{}", value, std::array{"", "k", "M", "B", "T"}[unit]);
}

double log_of(std::uint64_t number) { return std::log10(static_cast<double>(number)); }

/// Places are shares of the plot's width and height, from its lower left corner.
double x_at(double share) { return kLeft + share * kWidth; }
double y_at(double share) { return kBottom - share * kHeight; }

std::string level(double share, std::uint64_t value) {
  return fmt::format(
      R"(<path class="grid" d="M{0} {1:.1f}h{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4}</text>)",
      kLeft, y_at(share), kWidth, kLeft - 6, short_number(value));
}

std::string tick(double share, std::string_view label) {
  return fmt::format(
      R"(<path class="grid" d="M{0:.1f} {1}v4"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
      x_at(share), kBottom, kBottom + 17, label);
}

std::string frame(std::string_view name, std::string_view axis, const std::string& body) {
  return fmt::format(
      R"(<svg viewBox="0 0 510 218" role="img" aria-label="{}">{}<text x="{}" y="214" text-anchor="middle">{}</text></svg>)",
      name, body, x_at(0.5), axis);
}

}  // namespace

std::string length_plot(const Inspection& inspection) {
  const std::vector<LengthCounts::Bin> bins = inspection.statistics.lengths.histogram(64);
  const std::uint64_t most = std::ranges::max(bins, {}, &LengthCounts::Bin::rows).rows;
  std::uint64_t step = 1;
  for (int turn = 0; step * 5 < most; ++turn) step = turn % 3 == 1 ? step / 2 * 5 : step * 2;
  const std::uint64_t top = (most + step - 1) / step * step;
  const auto height_of = [top](std::uint64_t rows) {
    return static_cast<double>(rows) / static_cast<double>(top);
  };
  std::string body;
  for (std::uint64_t rows = 0; rows <= top; rows += step) body += level(height_of(rows), rows);

  const double width = 1.0 / static_cast<double>(bins.size());
  double last_tick = -1;
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const LengthCounts::Bin& bin = bins[i];
    const double x = width * static_cast<double>(i);
    const double height = bin.rows == 0 ? 0 : std::max(height_of(bin.rows) * kHeight, 1.0);
    body += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{} to {} tokens: {}</title></rect>)",
        x_at(x), kBottom - height, width * kWidth - 1, height, with_commas(bin.first), with_commas(bin.last),
        count_of(bin.rows, "row"));
    const bool spans_doublings = bins.back().last / 8 > bins.front().first;
    if (x - last_tick < 0.11 || (spans_doublings && !std::has_single_bit(bin.first))) continue;
    body += tick(last_tick = x, with_commas(bin.first));
  }
  return frame("Rows by length", "tokens in a row", body);
}

std::string frequency_plot(const Inspection& inspection) {
  const std::vector<TokenId> ids = inspection.ids_by_frequency();
  if (ids.empty()) return "";
  const std::vector<std::uint64_t>& counts = inspection.statistics.token_counts;
  const double decades_across = std::max(log_of(ids.size()), 1.0);
  const double decades_up = std::max(std::ceil(log_of(counts[ids[0]])), 1.0);
  std::string body;
  for (std::uint64_t count = 1; log_of(count) <= decades_up; count *= 10)
    body += level(log_of(count) / decades_up, count);
  for (std::uint64_t rank = 1; log_of(rank) <= decades_across; rank *= 10) {
    body += tick(log_of(rank) / decades_across, short_number(rank));
  }
  std::string line;
  std::string points;
  for (std::size_t rank = 1;; rank = std::min(rank + 1 + rank / 25, ids.size())) {
    const TokenId id = ids[rank - 1];
    const double x = x_at(log_of(rank) / decades_across);
    const double y = y_at(log_of(counts[id]) / decades_up);
    line += fmt::format("{:.1f},{:.1f} ", x, y);
    points += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>rank {}: id {}, {}</title></circle>)", x, y,
        with_commas(rank), escape_markup(inspection.inspected.describe(id)), count_of(counts[id], "time"));
    if (rank == ids.size()) break;
  }
  return frame("Token counts by rank", "rank of a token",
               body + "<polyline points=\"" + line + "\"/>" + points);
}

}  // namespace tokenmill
