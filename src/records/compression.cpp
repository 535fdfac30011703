#include "records/compression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "records/codecs.h"
#include "records/member_batches.h"
#include "records/member_sizes.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kMagicBytes = 10;

class Decompressor final : public ByteStream {
 public:
  Decompressor(InputStream packed, FileStream& file, Compression compression, const ReadOptions& options)
      : packed_(std::move(packed)),
        compression_(compression),
        codec_(make_codec(compression, options.max_window_bytes)) {
    if (file.is_local_file() && packed_.reads_directly(file) && !file.input().slice)
      batches_.emplace(packed_, file, compression, options);
  }

  MemberBatches* batches() override { return batches_ ? &*batches_ : nullptr; }

  bool seek_ahead(std::uint64_t count) override {
    if (!batches_ || !batches_->skip(count)) return false;
    given_ += count;
    return true;
  }

  std::size_t read(std::span<char> into) override try {
    const std::span<char> whole = into.first(std::min(into.size(), std::size_t{1} << 30));
    std::span<char> out = whole;
    while (out.size() == whole.size()) {
      if (const std::size_t count = batches_ ? batches_->read(out) : 0) {
        given_ += count;
        return count;
      }
      if (status_ == Codec::Status::ended && !start_next_member()) return 0;
      if (status_ != Codec::Status::going) fail();
      const std::string_view available = packed_.require(1);
      std::string_view in = available;
      status_ = codec_->step(in, out);
      packed_.skip(available.size() - in.size());
      given_ += whole.size() - out.size();
      // The first member is never in a batch, so a look at a file's start stays cheap.
      if (status_ == Codec::Status::ended && batches_ && given_ != 0 &&
          (compression_ == Compression::zstd || needs_end_mark_))
        batches_->start(given_);
      if (available.empty() && out.size() == whole.size() && status_ == Codec::Status::going) {
        throw BadRecord("cut_off", fmt::format("the {} data is cut off here", name()), kRemedy);
      }
    }
    return whole.size() - out.size();
  } catch (BadRecord& fault) {
    if (!fault.offset) fault.offset = packed_.offset();
    const bool is_in_frame = status_ != Codec::Status::ended && given_ != member_start_.unpacked;
    const bool is_damage = fault.suspect || status_ == Codec::Status::damaged;
    fault.suspect = is_damage && is_in_frame ? std::optional(member_start_) : std::nullopt;
    throw;
  }

 private:
  static constexpr const char* kRemedy = "Copy or download the file again";

  std::string_view name() const { return name_of(compression_); }

  bool start_next_member() {
    // Tapes and xz pad with zeros.
    while (packed_.require(1).starts_with('\0')) {
      const std::string_view bytes = packed_.require(1);
      packed_.skip(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    }
    if (packed_.require(1).empty()) {
      if (needs_end_mark_) throw BadRecord("cut_off", "the bgzip data is cut off here", kRemedy);
      return false;
    }
    needs_end_mark_ = is_bgzip_block_with_data(packed_.peek(kBgzipHeaderBytes));
    member_start_ = {packed_.offset(), given_};
    codec_->start();
    status_ = Codec::Status::going;
    return true;
  }

  [[noreturn]] void fail() const {
    if (status_ == Codec::Status::window_too_large) {
      throw BadRecord("unreadable_file", fmt::format("the {} data needs more memory than allowed", name()),
                      "Raise ‹--memory›");
    }
    throw BadRecord("damaged_file", fmt::format("the {} data is damaged here or before", name()), kRemedy);
  }

  InputStream packed_;
  Compression compression_;
  std::unique_ptr<Codec> codec_;
  Codec::Status status_ = Codec::Status::ended;
  bool needs_end_mark_ = false;
  std::optional<MemberBatches> batches_;
  std::uint64_t given_ = 0;
  BadRecord::Start member_start_;
};

}  // namespace

std::string_view name_of(Compression compression) {
  return std::array{"", "gzip", "zstd", "xz", "bzip2", "zip"}.at(static_cast<std::size_t>(compression));
}

Compression compression_of(std::string_view head) {
  if (head.starts_with("\x1F\x8B")) return Compression::gzip;
  if (head.starts_with("\xFD"
                       "7zXZ\0"sv))
    return Compression::xz;
  if (head.starts_with("\x28\xB5\x2F\xFD")) return Compression::zstd;
  // pzstd starts with a skippable frame.
  if (head.size() >= 4 && (head[0] & 0xF0) == 0x50 && head.substr(1, 3) == "\x2A\x4D\x18")
    return Compression::zstd;
  // A text can start with "BZh", so the mark of the first block or of the end must follow.
  if (head.size() >= kMagicBytes && head.starts_with("BZh") &&
      (head.substr(4, 6) == "1AY&SY" || head.substr(4, 6) == "\x17\x72\x45\x38\x50\x90")) {
    return Compression::bzip2;
  }
  return Compression::none;
}

Compression compression_by_name(std::string_view name) {
  const std::string extension = ascii_lower(name.substr(std::min(name.rfind('.'), name.size())));
  if (extension == ".gz" || extension == ".gzip" || extension == ".bgz") return Compression::gzip;
  if (extension == ".zst" || extension == ".zstd") return Compression::zstd;
  if (extension == ".xz") return Compression::xz;
  if (extension == ".zip") return Compression::zip;
  return extension == ".bz2" ? Compression::bzip2 : Compression::none;
}

std::string_view without_compression(std::string_view name) {
  while (compression_by_name(name) != Compression::none) name = name.substr(0, name.rfind('.'));
  return name;
}

std::unique_ptr<ByteStream> decompress(InputStream packed, FileStream& file, Compression compression,
                                       const ReadOptions& options) {
  return std::make_unique<Decompressor>(std::move(packed), file, compression, options);
}

}  // namespace tokenmill
