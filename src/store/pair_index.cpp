#include "store/pair_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "io/read_scope.h"
#include "store/remote/fetched_file.h"
#include "store/row_search.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

static_assert(std::endian::native == std::endian::little, "the files are little-endian");

constexpr std::string_view kMagic("MMIDIDX\0\0", 9);
constexpr std::uint64_t kIndexVersion = 1;
constexpr std::uint64_t kLegacyHeaderBytes = 56;

}  // namespace

std::string PairIndex::header(Dtype dtype, std::uint64_t sequences, std::uint64_t documents) {
  std::string bytes(kMagic);
  const auto append = [&bytes](std::uint64_t number) { bytes += bytes_of<std::uint64_t>({&number, 1}); };
  append(kIndexVersion);
  bytes += static_cast<char>(dtype);
  append(sequences);
  append(documents + 1);
  return bytes;
}

PairIndex::PairIndex(CheckedFile file) : file_(std::move(file)) {
  const std::uint64_t size = file_.size();
  const ReadScope scope;
  const std::uint64_t header_size = std::min<std::uint64_t>(size, kHeaderBytes);
  const std::string_view start(file_.read(0, header_size), header_size);
  if (start.starts_with("TNTIDX")) {
    read_legacy_header();
    return;
  }
  if (size < kHeaderBytes || !start.starts_with(kMagic)) {
    throw DatasetError(file_.name() + " is not a Megatron index: it lacks the MMIDIDX header");
  }
  set_type(load<std::uint64_t>(9), load<std::uint8_t>(17));
  sequences_ = load<std::uint64_t>(18);
  boundaries_ = load<std::uint64_t>(26);

  const std::uint64_t plain_size = kHeaderBytes + 12 * sequences_ + 8 * boundaries_;
  const bool overflows = sequences_ > size || boundaries_ > size;
  // A multimodal index has one more byte for each sequence, and no flag that says so.
  if (overflows || boundaries_ == 0 || (size != plain_size && size != plain_size + sequences_)) {
    throw DatasetError(fmt::format("{} is cut short or damaged: its {} bytes do not fit {} sequences",
                                   file_.name(), size, sequences_));
  }
  boundaries_at_ = kHeaderBytes + 12 * sequences_;
  checked_ = SharedFlags(sequences_ / kCheckedTogether + 1);
}

PairIndex::PairIndex(CheckedFile file, Dtype dtype, std::uint64_t sequences)
    : file_(std::move(file)),
      sequences_(sequences),
      boundaries_((file_.size() - kHeaderBytes - 12 * sequences) / 8),
      boundaries_at_(kHeaderBytes + 12 * sequences),
      is_header_checked_(false) {
  set_type(kIndexVersion, static_cast<std::uint64_t>(dtype));
}

bool PairIndex::fits(std::uint64_t file_size, std::uint64_t sequences) {
  const std::uint64_t before_boundaries = kHeaderBytes + 12 * sequences;
  return sequences < file_size / 12 && file_size > before_boundaries &&
         (file_size - before_boundaries) % 8 == 0;
}

ByteRange PairIndex::bytes_of_length(std::uint64_t sequence) const noexcept {
  if (legacy_offsets_at_ != 0) return bytes_of_starts(sequence, sequence + 2);
  return {kHeaderBytes + 4 * sequence, kHeaderBytes + 4 * (sequence + 1)};
}

ByteRange PairIndex::bytes_of_starts(std::uint64_t first, std::uint64_t stop) const noexcept {
  const std::uint64_t at = legacy_offsets_at_ != 0 ? legacy_offsets_at_ : offsets_at();
  return {at + 8 * first, at + 8 * stop};
}

void PairIndex::want_size(std::uint64_t sequence) const {
  const auto [begin, end] = bytes_of_length(sequence);
  file_.remote()->in_force().want({{begin, end}}, nullptr);
}

std::uint64_t PairIndex::remote_size(std::uint64_t sequence, std::uint64_t limit) const {
  // The offsets are twice as many bytes to fetch. They are checked when the row is read.
  const std::uint64_t size = unchecked_size(sequence);
  if (size > std::min<std::uint64_t>(limit, INT32_MAX)) refuse_outside(sequence);
  return size;
}

void PairIndex::set_type(std::uint64_t version, std::uint64_t code) {
  if (version != kIndexVersion)
    throw DatasetError(fmt::format("{} has the unknown version {}", file_.name(), version));
  if (code < 1 || code > 8)
    throw DatasetError(fmt::format("{} has the unknown dtype code {}", file_.name(), code));
  dtype_ = static_cast<Dtype>(code);
  width_shift_ = static_cast<unsigned>(std::countr_zero(size_of(dtype_)));
}

void PairIndex::read_legacy_header() {
  const std::uint64_t size = file_.size();
  const auto refuse = [this] {
    throw DatasetError(file_.name() + " is a TNTIDX index that is cut short or damaged");
  };
  if (size < kLegacyHeaderBytes) refuse();
  set_type(load<std::uint64_t>(8), load<std::uint64_t>(16));
  sequences_ = load<std::uint64_t>(32);
  const auto sizes = load<std::uint64_t>(40);
  boundaries_ = load<std::uint64_t>(48);
  legacy_offsets_at_ = kLegacyHeaderBytes + 8 * (sequences_ + 1);
  boundaries_at_ = legacy_offsets_at_ + 8 * (sequences_ + 1 + sizes);
  if (load<std::uint64_t>(24) != size_of(dtype_) || std::max({sequences_, sizes, boundaries_}) > size ||
      boundaries_ == 0 || size != boundaries_at_ + 8 * boundaries_) {
    refuse();
  }
  checked_ = SharedFlags(sequences_ / kCheckedTogether + 1);
}

void PairIndex::check_checksums(std::uint64_t first, std::uint64_t count) const {
  file_.check(kHeaderBytes + 4 * first, 4 * count);
  file_.check(offsets_at() + 8 * first, 8 * count);
}

bool PairIndex::is_inside(std::uint64_t sequence, std::uint64_t limit) const {
  const std::uint64_t start = unchecked_start(sequence);
  const std::uint64_t size = unchecked_size(sequence);
  const bool is_aligned =
      legacy_offsets_at_ != 0 || start << width_shift_ == load<std::uint64_t>(offsets_at() + 8 * sequence);
  return is_aligned && size <= INT32_MAX && start <= limit && size <= limit - start;
}

bool PairIndex::meets_next(std::uint64_t sequence) const {
  const std::uint64_t start = unchecked_start(sequence);
  if (sequence == 0 && start != 0) return false;
  return sequence + 1 == sequences_ || start + unchecked_size(sequence) == unchecked_start(sequence + 1);
}

void PairIndex::refuse_outside(std::uint64_t sequence) const {
  throw DatasetError(fmt::format("{} puts row {} outside the data file", file_.name(), sequence),
                     "One of the two files is cut short or damaged, or they do not belong together.");
}

void PairIndex::check_group_of(std::uint64_t sequence, std::uint64_t limit) const {
  const std::uint64_t first = sequence - sequence % kCheckedTogether;
  const std::uint64_t stop = std::min(first + kCheckedTogether, sequences_);
  check_checksums(first, std::min(stop + 1, sequences_) - first);
  if (!is_inside(sequence, limit)) refuse_outside(sequence);
  if (!meets_next(sequence)) {
    throw DatasetError(
        fmt::format("{} is damaged: its rows do not lie end to end at row {}", file_.name(), sequence),
        "Copy it again. An index that was made by hand must list the rows in order, without gaps.");
  }
  // The rest of the group could take more requests.
  if (file_.remote() != nullptr) return;
  for (std::uint64_t other = first; other < stop; ++other) {
    if (!is_inside(other, limit) || !meets_next(other)) return;
  }
  checked_.set(sequence / kCheckedTogether);
}

std::pair<std::uint64_t, std::uint64_t> PairIndex::find(std::uint64_t position, std::uint64_t limit) const {
  // Checking each probe would hash a dozen blocks. A damaged probe gives a wrong sequence, which is noticed.
  std::uint64_t sequence = 0;
  if (file_.remote() != nullptr) {
    RowSearch search(*this, position, limit);
    while (!search.is_done()) search.narrow();
    sequence = search.row();
  } else {
    file_.read_safely([&] {
      for (std::uint64_t count = sequences_; count > 1; count -= count / 2) {
        // No branch depends on a probe, and both probes that may come next are fetched meanwhile.
        for (const std::uint64_t next : {count / 4, count / 2 + count / 4})
          __builtin_prefetch(file_.mapping().data() + offsets_at() + 8 * (sequence + next));
        sequence += count / 2 * static_cast<std::uint64_t>(unchecked_start(sequence + count / 2) <= position);
      }
    });
  }
  const Range found = range(sequence, limit);
  if (position - found.first < found.size) return {sequence, position - found.first};
  throw DatasetError(file_.name() + " is damaged: its rows do not lie end to end", kDamageRemedy);
}

std::uint64_t PairIndex::end() const {
  if (sequences_ == 0) return 0;
  if (file_.remote() != nullptr) want_size(sequences_ - 1);
  check_checksums(sequences_ - 1, 1);
  if (!is_inside(sequences_ - 1, std::uint64_t{1} << 62)) refuse_outside(sequences_ - 1);
  return unchecked_start(sequences_ - 1) + unchecked_size(sequences_ - 1);
}

}  // namespace tokenmill
