#include "curation/dedup/compared_rows.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "io/read_scope.h"
#include "store/dtype.h"
#include "tokenmill/error.h"

namespace tokenmill::curation {
namespace {

constexpr std::uint64_t kMaxMappedBytes = std::uint64_t{32} << 20;
/// At the least, the kernel maps this much around a page that is read.
constexpr std::uint64_t kBytesPerJump = std::uint64_t{64} << 10;
constexpr std::uint64_t kIndexBytesPerRow = 32;

}  // namespace

ComparedRows::ComparedRows(Corpora corpora, std::size_t given) : corpora_(std::move(corpora)), given_(given) {
  for (const auto& corpus : corpora_) {
    first_rows_.push_back(first_rows_.back() + corpus->rows());
    tokens_ += corpus->tokens();
    has_only_ids_ = has_only_ids_ && !corpus->manifest().tokenizer;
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
  const ReadScope scope;
  std::vector<std::string> texts;
  for (std::size_t column = 0; column < roles.size() && !has_only_ids_; ++column) {
    if (!is_labels(roles[column]) && roles[column] != ColumnRole::decoder_labels) continue;
    const Tokenizer& tokenizer = place.corpus.tokenizer();
    const Cell labels = place.corpus.cell(place.row, column);
    std::vector<TokenId> ids;
    with_type(labels.dtype, [&]<typename T>(T) {
      for (const T label : std::span(static_cast<const T*>(labels.data), labels.size)) {
        const auto id = static_cast<std::int64_t>(+label);
        if (id >= 0 && std::cmp_less(id, tokenizer.id_limit())) ids.push_back(static_cast<TokenId>(id));
      }
    });
    texts.push_back(tokenizer.decode(ids, true));
  }
  return texts;
}

// A read at random maps from nothing to megabytes, and a release walks a whole dataset's page tables. So the
// kernel is asked when one is due.
void ComparedRows::release_if_due() const {
  if (memory_status_) {
    char numbers[128] = {};
    memory_status_->read_at({numbers, sizeof numbers - 1}, 0);
    char* at = numbers;
    std::uint64_t pages = 0;
    for (int field = 0; field < 3; ++field) pages = std::strtoull(at, &at, 10);
    const std::uint64_t mapped = pages * static_cast<std::uint64_t>(getpagesize());
    const std::uint64_t least = std::min(least_mapped_.load(), mapped);
    if (mapped - least < kMaxMappedBytes) return least_mapped_.store(least);
  }
  for (const auto& corpus : corpora_) corpus->release(0, corpus->rows());
  least_mapped_ = UINT64_MAX;
}

ComparedRows::Place RowReader::go_to(std::uint64_t row) {
  if (bytes_since_look_ >= kBytesPerLook) {
    bytes_since_look_ = 0;
    poll_();
    rows_.release_if_due();
  }
  bytes_since_look_ += std::exchange(next_, row + 1) == row ? kIndexBytesPerRow : kBytesPerJump;
  return rows_.place_of(row);
}

void RowReader::read(std::uint64_t row, ComparedRow& into) {
  const ComparedRows::Place place = go_to(row);
  if (rows_.has_only_ids()) {
    const ReadScope scope;
    into.ids.clear();
    if (!append_as_ids(place.corpus.cell(place.row), std::uint64_t{1} << 32, into.ids))
      throw DatasetError("row " + std::to_string(place.row) + " holds numbers that are no ids");
    into.text.clear();
    into.text.append(bytes_of(into.ids.span()));
    into.unit = sizeof(TokenId);
  } else {
    place.corpus.read(place.row, into);
    into.unit = place.corpus.manifest().traits.decoding == Decoding::residues ? 1 : 0;
  }
  bytes_since_look_ += into.text.size();
}

Json RowReader::describe(std::uint64_t row) {
  const ComparedRows::Place place = go_to(row);
  return place.corpus.describe(place.row);
}

}  // namespace tokenmill::curation
