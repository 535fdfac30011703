#include "store/pair_index.h"

#include <fmt/format.h>

#include <bit>

#include "base/printable.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

static_assert(std::endian::native == std::endian::little, "the files are little-endian");

constexpr std::string_view kMagic("MMIDIDX\0\0", 9);
constexpr std::uint64_t kVersion = 1;

}  // namespace

std::string PairIndex::header(Dtype dtype, std::uint64_t sequences, std::uint64_t documents) {
  std::string bytes(kMagic);
  const auto append = [&bytes](std::uint64_t number) { bytes += bytes_of<std::uint64_t>({&number, 1}); };
  append(kVersion);
  bytes += static_cast<char>(dtype);
  append(sequences);
  append(documents + 1);
  return bytes;
}

PairIndex::PairIndex(const File& file) : file_(file), name_(printable(file.path().string())) {
  const std::uint64_t size = file_.bytes().size();
  if (file_.bytes().starts_with("TNTIDX")) {
    throw DatasetError(name_ + " is a legacy index (TNTIDX), which tokenmill does not read");
  }
  if (size < kHeaderBytes || !file_.bytes().starts_with(kMagic)) {
    throw DatasetError(name_ + " is not a Megatron index: it lacks the MMIDIDX header");
  }
  const auto version = load<std::uint64_t>(9);
  const auto code = load<std::uint8_t>(17);
  if (version != kVersion) throw DatasetError(fmt::format("{} has the unknown version {}", name_, version));
  if (code < 1 || code > 8) throw DatasetError(fmt::format("{} has the unknown dtype code {}", name_, code));
  dtype_ = static_cast<Dtype>(code);
  width_shift_ = static_cast<unsigned>(std::countr_zero(size_of(dtype_)));
  sequences_ = load<std::uint64_t>(18);
  boundaries_ = load<std::uint64_t>(26);

  const std::uint64_t plain_size = kHeaderBytes + 12 * sequences_ + 8 * boundaries_;
  const bool overflows = sequences_ > size || boundaries_ > size;
  // A multimodal index has one more byte for each sequence, and no flag that says so.
  if (overflows || boundaries_ == 0 || (size != plain_size && size != plain_size + sequences_)) {
    throw DatasetError(fmt::format("{} is cut short or damaged: its {} bytes do not fit {} sequences", name_,
                                   size, sequences_));
  }
}

PairIndex::Range PairIndex::range(std::uint64_t sequence, std::uint64_t limit) const {
  const auto length = load<std::int32_t>(kHeaderBytes + 4 * sequence);
  const auto offset = load<std::uint64_t>(kHeaderBytes + 4 * sequences_ + 8 * sequence);
  const Range range{offset >> width_shift_, static_cast<std::uint64_t>(length)};
  if (length < 0 || range.first << width_shift_ != offset || range.first > limit ||
      range.size > limit - range.first) {
    throw DatasetError(fmt::format("{} puts row {} outside the data file", name_, sequence),
                       "One of the two files is cut short or damaged, or they do not belong together.");
  }
  return range;
}

}  // namespace tokenmill
