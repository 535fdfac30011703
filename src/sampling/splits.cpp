#include "sampling/splits.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"

namespace tokenmill {
namespace {

using Shares = std::array<double, 3>;

[[noreturn]] void refuse(std::string_view split) {
  throw std::invalid_argument(quote(split) + " is not a split: give up to three shares, such as 969,30,1");
}

double parse_fraction(std::string_view text, std::string_view split) {
  double share = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), share);
  if (error != std::errc() || end != text.end() || !(share >= 0)) refuse(split);
  return share;
}

Shares divided(const Shares& shares, std::string_view split) {
  const double sum = shares[0] + shares[1] + shares[2];
  if (!(sum > 0) || !std::isfinite(sum)) refuse(split);
  return {shares[0] / sum, shares[1] / sum, shares[2] / sum};
}

/// Ties go to the even number, as in Python.
std::int64_t rounded(double share, std::uint64_t rows) {
  return std::llrint(share * static_cast<double>(rows));
}

double pairwise_sum(std::span<const double> terms) {
  if (terms.size() < 8) return std::accumulate(terms.begin(), terms.end(), 0.0);
  if (terms.size() > 128) {
    const std::size_t half = terms.size() / 16 * 8;
    return pairwise_sum(terms.first(half)) + pairwise_sum(terms.subspan(half));
  }
  std::array<double, 8> lanes{};
  const std::size_t whole = terms.size() / 8 * 8;
  for (std::size_t i = 0; i < whole; ++i) lanes[i % 8] += terms[i];
  for (std::size_t count = 4; count != 0; count /= 2) {
    for (std::size_t i = 0; i < count; ++i) lanes[i] = lanes[2 * i] + lanes[2 * i + 1];
  }
  return std::accumulate(terms.begin() + whole, terms.end(), lanes[0]);
}

}  // namespace

Splits core_splits(std::string_view split, std::uint64_t rows) {
  constexpr std::string_view kNumber = ".0123456789";
  // Megatron would take "-1" for 1, and "1e-3" for two shares.
  if (split.find('-') != split.npos) {
    refuse(split);
  }
  Shares shares{};
  std::size_t count = 0;
  for (std::size_t at = split.find_first_of(kNumber); at != split.npos; ++count) {
    if (count == shares.size()) refuse(split);
    const std::size_t end = split.find_first_not_of(kNumber, at);
    shares[count] = parse_fraction(split.substr(at, end - at), split);
    at = split.find_first_of(kNumber, end);
  }
  shares = divided(shares, split);

  Splits splits;
  double before = 0;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const double after = before + shares[i];
    if (after > before) splits[i] = RowRange(rounded(before, rows), rounded(after, rows));
    before = after;
  }
  return splits;
}

Splits legacy_splits(std::string_view split, std::uint64_t rows) {
  const char separator = split.find(',') != split.npos ? ',' : '/';
  Shares shares{};
  for (std::size_t count = 0, at = 0; at <= split.size(); ++count) {
    if (count == shares.size()) refuse(split);
    const std::size_t end = std::min(split.find(separator, at), split.size());
    shares[count] = parse_fraction(trim(split.substr(at, end - at)), split);
    at = end + 1;
  }
  shares = divided(shares, split);

  std::array<std::int64_t, 4> bounds{};
  for (std::size_t i = 0; i < shares.size(); ++i) bounds[i + 1] = bounds[i] + rounded(shares[i], rows);
  const std::int64_t excess = bounds.back() - static_cast<std::int64_t>(rows);
  // Megatron lets the first boundary fall to -1, and so serves the last row in two splits.
  for (std::size_t i = 1; i < bounds.size(); ++i) bounds[i] = std::max<std::int64_t>(bounds[i] - excess, 0);

  Splits splits;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    if (bounds[i + 1] > bounds[i]) splits[i] = RowRange(bounds[i], bounds[i + 1]);
  }
  return splits;
}

std::vector<double> normalized(std::span<const double> weights) {
  const double sum = pairwise_sum(weights);
  std::vector<double> shares(weights.begin(), weights.end());
  for (double& share : shares) share /= sum;
  return shares;
}

}  // namespace tokenmill
