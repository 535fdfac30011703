#include "curation/dedup/compared_rows.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "store/dtype.h"

namespace tokenmill::curation {
namespace {

constexpr std::uint64_t kMaxMappedBytes = std::uint64_t{32} << 20;
constexpr std::uint64_t kBytesPerLook = std::uint64_t{1} << 20;
/// At the least, the kernel maps this much around a page that is read.
constexpr std::uint64_t kBytesPerJump = std::uint64_t{64} << 10;
constexpr std::uint64_t kIndexBytesPerRow = 32;

}  // namespace

ComparedRows::ComparedRows(Corpora corpora, std::size_t given) : corpora_(std::move(corpora)), given_(given) {
  for (const auto& corpus : corpora_) {
    first_rows_.push_back(first_rows_.back() + corpus->rows());
    tokens_ += corpus->tokens();
  }
}

ComparedRows::Place ComparedRows::place_of(std::uint64_t row) const {
  const std::size_t corpus = std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
  return {*corpora_[corpus], row - first_rows_[corpus]};
}

bool ComparedRows::share_record(std::uint64_t row, std::uint64_t other) const {
  const Place one = place_of(row);
  const Place two = place_of(other);
  return &one.corpus == &two.corpus && one.corpus.share_record(one.row, two.row);
}

std::vector<std::string> ComparedRows::answers(std::uint64_t row) const {
  const Place place = place_of(row);
  const std::vector<ColumnRole>& roles = place.corpus.manifest().roles;
  std::vector<std::string> texts;
  for (std::size_t column = 0; column < roles.size(); ++column) {
    if (!is_labels(roles[column]) && roles[column] != ColumnRole::decoder_labels) continue;
    const Tokenizer& tokenizer = place.corpus.tokenizer();
    const Cell labels = place.corpus.cell(place.row, column);
    std::vector<TokenId> ids;
    with_type(labels.dtype, [&]<typename T>(T) {
      for (const T label : std::span(static_cast<const T*>(labels.data), labels.size)) {
        const auto id = static_cast<std::int64_t>(label);
        if (id >= 0 && std::cmp_less(id, tokenizer.id_limit())) ids.push_back(static_cast<TokenId>(id));
      }
    });
    texts.push_back(tokenizer.decode(ids, true));
  }
  return texts;
}

void ComparedRows::release(std::uint64_t first, std::uint64_t end) const {
  for (std::size_t i = 0; i < corpora_.size(); ++i) {
    const auto within = [&](std::uint64_t row) {
      return std::clamp(row, first_rows_[i], first_rows_[i + 1]) - first_rows_[i];
    };
    if (within(first) < within(end)) corpora_[i]->release(within(first), within(end));
  }
}

RowReader::~RowReader() {
  try {
    rows_.release(first_, end_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is reported where its rows are read.
  }
}

void RowReader::read(std::uint64_t row, ComparedRow& into) {
  if (bytes_since_look_ >= kBytesPerLook) look_at_memory();
  const ComparedRows::Place place = rows_.place_of(row);
  place.corpus.read(place.row, into);
  into.is_residues = place.corpus.manifest().traits.decoding == Decoding::residues;
  bytes_since_look_ += into.text.size() + (row == next_ ? kIndexBytesPerRow : kBytesPerJump);
  next_ = row + 1;
  first_ = std::min(first_, row);
  end_ = std::max(end_, next_);
}

// A read at random maps from nothing to megabytes, and a release walks a whole dataset's page tables. So the
// kernel is asked when one is due.
void RowReader::look_at_memory() {
  work_.poll();
  bytes_since_look_ = 0;
  if (memory_status_) {
    char numbers[128] = {};
    memory_status_->read_at({numbers, sizeof numbers - 1}, 0);
    char* at = numbers;
    std::uint64_t pages = 0;
    for (int field = 0; field < 3; ++field) pages = std::strtoull(at, &at, 10);
    const std::uint64_t mapped = pages * static_cast<std::uint64_t>(getpagesize());
    least_mapped_ = std::min(least_mapped_, mapped);
    if (mapped - least_mapped_ < kMaxMappedBytes) return;
  }
  rows_.release(std::exchange(first_, UINT64_MAX), std::exchange(end_, 0));
  least_mapped_ = UINT64_MAX;
}

}  // namespace tokenmill::curation
