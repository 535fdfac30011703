#include "curation/dedup/verifier.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/scratch.h"
#include "curation/dedup/sketch.h"

namespace tokenmill::curation {
namespace {

constexpr std::size_t kMaxRememberedBytes = std::size_t{128} << 10;

}  // namespace

void Verifier::ShingleTable::fill(Buffer<std::uint64_t>& shingles) {
  // Each collision costs a wrong branch, so a table that fits the processor's cache is kept nearly empty.
  slots_.resize(std::bit_ceil((shingles.size() + 1) * (shingles.size() < 4096 ? 6 : 2)));
  std::ranges::fill(slots_, 0);
  shift_ = std::countl_zero(slots_.size() - 1);
  std::uint64_t* out = shingles.data();
  for (const std::uint64_t given : shingles) {
    const std::uint64_t shingle = given | 1;
    *out = shingle;
    out += std::exchange(slots_[place_of(shingle)], shingle) == 0 ? 1 : 0;
  }
  shingles.commit(out);
  size_ = shingles.size();
}

double Verifier::ShingleTable::similarity_to(std::span<const std::uint64_t> shingles) const {
  std::size_t shared = 0;
  for (const std::uint64_t shingle : shingles) shared += slots_[place_of(shingle)] != 0 ? 1 : 0;
  return shared == 0 ? 0
                     : static_cast<double>(shared) / static_cast<double>(size_ + shingles.size() - shared);
}

std::size_t Verifier::ShingleTable::place_of(std::uint64_t shingle) const {
  std::size_t place = shingle >> shift_;
  // One test for an empty slot and for the shingle's own, since either may come.
  while (std::min(slots_[place], slots_[place] ^ shingle) != 0) place = (place + 1) & (slots_.size() - 1);
  return place;
}

void Verifier::load(std::uint64_t row, Known& known, ShingleTable& table) {
  reader_.read(row, known.row);
  known.number = row;
  known.row.split(known.row.body(), words_);
  find_shingles(words_, known.shingles);
  table.fill(known.shingles);
  known.wording = hash_of_wording(words_.hashes());
  known.figures.reset();
  known.exchange.reset();
}

void Verifier::forget_if_large(Known& known) {
  if (known.row.text.capacity() > kMaxRememberedBytes) known = Known();
}

const ComparedRow& Verifier::take(std::uint64_t row) {
  forget_if_large(taken_);
  std::swap(taken_, recent_[taken_.number % recent_.size()]);
  load(row, taken_, taken_table_);
  return taken_.row;
}

std::optional<double> Verifier::similarity_to(std::uint64_t other) {
  Known& known = recent_[other % recent_.size()];
  if (known.number != other) load(other, known, spare_table_);
  const std::optional<double> similarity = compare(known);
  forget_if_large(known);
  return similarity;
}

std::optional<double> Verifier::compare(Known& other) {
  if (taken_.row.media != other.row.media) return std::nullopt;
  double similarity = taken_table_.similarity_to(other.shingles.span());
  if (similarity < threshold_ || rows_.share_record(taken_.number, other.number)) return std::nullopt;
  if (taken_.row.unit == 0) {
    const Figures& figures = figures_of(taken_);
    if (taken_.wording == other.wording && !figures.agree_with(figures_of(other))) return std::nullopt;
    if (figures.are_replaced_in(figures_of(other))) return std::nullopt;
    if (exchange_of(taken_).differs_from(exchange_of(other))) return std::nullopt;
  }
  if (taken_.row.head() != other.row.head())
    similarity = std::min(similarity, similarity_with_preambles(other.row));
  return similarity < threshold_ ? std::nullopt : std::optional(similarity);
}

double Verifier::similarity_with_preambles(const ComparedRow& other) {
  Scratch<std::uint64_t> shingles;
  const auto fill = [&](const ComparedRow& row, ShingleTable& table) {
    row.split(row.text.view(), words_);
    find_shingles(words_, *shingles);
    table.fill(*shingles);
  };
  ShingleTable own;
  fill(taken_.row, own);
  fill(other, spare_table_);
  return own.similarity_to(shingles->span());
}

const Figures& Verifier::figures_of(Known& known) {
  if (!known.figures) known.figures = Figures::of(known.row.body(), exchange_of(known).exists(), words_);
  return *known.figures;
}

const Exchange& Verifier::exchange_of(Known& known) {
  if (!known.exchange) known.exchange.emplace(known.row.body(), rows_.answers(known.number), words_);
  return *known.exchange;
}

}  // namespace tokenmill::curation
