#include "store/pair_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/printable.h"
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

PairIndex::PairIndex(const File& file) : file_(file), name_(printable(file.path().string())) {
  const std::uint64_t size = file_.bytes().size();
  if (file_.bytes().starts_with("TNTIDX")) {
    read_legacy_header();
    return;
  }
  if (size < kHeaderBytes || !file_.bytes().starts_with(kMagic)) {
    throw DatasetError(name_ + " is not a Megatron index: it lacks the MMIDIDX header");
  }
  set_type(load<std::uint64_t>(9), load<std::uint8_t>(17));
  sequences_ = load<std::uint64_t>(18);
  boundaries_ = load<std::uint64_t>(26);

  const std::uint64_t plain_size = kHeaderBytes + 12 * sequences_ + 8 * boundaries_;
  const bool overflows = sequences_ > size || boundaries_ > size;
  // A multimodal index has one more byte for each sequence, and no flag that says so.
  if (overflows || boundaries_ == 0 || (size != plain_size && size != plain_size + sequences_)) {
    throw DatasetError(fmt::format("{} is cut short or damaged: its {} bytes do not fit {} sequences", name_,
                                   size, sequences_));
  }
  boundaries_at_ = kHeaderBytes + 12 * sequences_;
}

void PairIndex::set_type(std::uint64_t version, std::uint64_t code) {
  if (version != kIndexVersion)
    throw DatasetError(fmt::format("{} has the unknown version {}", name_, version));
  if (code < 1 || code > 8) throw DatasetError(fmt::format("{} has the unknown dtype code {}", name_, code));
  dtype_ = static_cast<Dtype>(code);
  width_shift_ = static_cast<unsigned>(std::countr_zero(size_of(dtype_)));
}

void PairIndex::read_legacy_header() {
  const std::uint64_t size = file_.bytes().size();
  const auto refuse = [this] {
    throw DatasetError(name_ + " is a TNTIDX index that is cut short or damaged");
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
}

PairIndex::Range PairIndex::range(std::uint64_t sequence, std::uint64_t limit) const {
  Range range{};
  bool is_aligned = true;
  if (legacy_offsets_at_ == 0) [[likely]] {
    const auto offset = load<std::uint64_t>(kHeaderBytes + 4 * sequences_ + 8 * sequence);
    range = {offset >> width_shift_, load<std::uint32_t>(kHeaderBytes + 4 * sequence)};
    is_aligned = range.first << width_shift_ == offset;
  } else {
    range.first = load<std::uint64_t>(legacy_offsets_at_ + 8 * sequence);
    range.size = load<std::uint64_t>(legacy_offsets_at_ + 8 * (sequence + 1)) - range.first;
  }
  if (!is_aligned || range.size > INT32_MAX || range.first > limit || range.size > limit - range.first) {
    throw DatasetError(fmt::format("{} puts row {} outside the data file", name_, sequence),
                       "One of the two files is cut short or damaged, or they do not belong together.");
  }
  return range;
}

}  // namespace tokenmill
