#include "records/codecs.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <new>

namespace tokenmill {
namespace {

/// Three of the libraries share zlib's four cursor fields, though not their types.
template <typename Stream, typename Call>
auto with_cursors(Stream& stream, std::string_view& in, std::span<char>& out, Call call) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.avail_in = static_cast<unsigned>(in.size());
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_out = static_cast<unsigned>(out.size());
  const auto result = call(&stream);
  // After an error, ISA-L may claim to have more left than it was given.
  in.remove_prefix(in.size() - std::min<std::size_t>(stream.avail_in, in.size()));
  out = out.last(std::min<std::size_t>(stream.avail_out, out.size()));
  return result;
}

class Gzip final : public Codec {
 public:
  void start() override {
    isal_inflate_init(&state_);
    isal_gzip_header_init(&header_);
    in_header_ = true;
  }
  Status step(std::string_view& in, std::span<char>& out) override {
    // Left to itself, ISA-L 2.30 forgets its place in a header that spans two calls.
    if (in_header_) {
      const int result = with_cursors(state_, in, out,
                                      [this](auto* state) { return isal_read_gzip_header(state, &header_); });
      if (result != ISAL_DECOMP_OK) return result == ISAL_END_INPUT ? Status::going : Status::damaged;
      in_header_ = false;
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    }
    if (with_cursors(state_, in, out, isal_inflate) != ISAL_DECOMP_OK) return Status::damaged;
    return state_.block_state == ISAL_BLOCK_FINISH ? Status::ended : Status::going;
  }

 private:
  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
};

class Zstd final : public Codec {
 public:
  explicit Zstd(std::uint64_t max_window_bytes) : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    if (!context_) throw std::bad_alloc();
    const int bits = std::clamp(static_cast<int>(std::bit_width(max_window_bytes)) - 1, 10, 31);
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, bits);
  }
  void start() override {}
  // A call that fails does not say what it has written. So none both decodes and writes, and what damage
  // costs does not depend on the size of the reads.
  Status step(std::string_view& in, std::span<char>& out) override {
    std::string_view no_input;
    std::span<char> no_room;
    const std::size_t room = out.size();
    const Status status = step_over_member(no_input, out);
    if (status != Status::going || out.size() != room) return status;
    const Status decoded = step_over_member(in, no_room);
    return decoded == Status::going ? step_over_member(no_input, out) : decoded;
  }
  Status step_over_member(std::string_view& in, std::span<char>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
      return Status::window_too_large;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    return ZSTD_isError(result) != 0 ? Status::damaged : result == 0 ? Status::ended : Status::going;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_;
};

class Xz final : public Codec {
 public:
  explicit Xz(std::uint64_t max_window_bytes) : memory_(max_window_bytes + (1 << 20)) {}
  ~Xz() override { lzma_end(&stream_); }
  void start() override {
    if (lzma_stream_decoder(&stream_, memory_, 0) != LZMA_OK) throw std::bad_alloc();
  }
  Status step(std::string_view& in, std::span<char>& out) override {
    const lzma_ret result =
        with_cursors(stream_, in, out, [](auto* stream) { return lzma_code(stream, LZMA_RUN); });
    if (result == LZMA_MEM_ERROR) throw std::bad_alloc();
    if (result == LZMA_MEMLIMIT_ERROR) return Status::window_too_large;
    if (result == LZMA_STREAM_END) return Status::ended;
    return result == LZMA_OK || result == LZMA_BUF_ERROR ? Status::going : Status::damaged;
  }

 private:
  lzma_stream stream_{};
  std::uint64_t memory_;
};

class Bzip2 final : public Codec {
 public:
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }
  void start() override {
    BZ2_bzDecompressEnd(&stream_);
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  Status step(std::string_view& in, std::span<char>& out) override {
    const int result = with_cursors(stream_, in, out, BZ2_bzDecompress);
    if (result == BZ_MEM_ERROR) throw std::bad_alloc();
    return result == BZ_OK ? Status::going : result == BZ_STREAM_END ? Status::ended : Status::damaged;
  }

 private:
  bz_stream stream_{};
};

void compress_gzip(std::string_view bytes, Buffer<char>& out) {
  constexpr std::size_t kMaxPerMember = std::size_t{1} << 28;
  Buffer<std::uint8_t> work;
  const auto stream = std::make_unique<isal_zstream>();
  do {
    std::string_view in = bytes.substr(0, kMaxPerMember);
    bytes.remove_prefix(in.size());
    const std::size_t bound = in.size() + in.size() / 8 + 1024;
    std::span<char> room(out.prepare(bound), bound);
    isal_deflate_stateless_init(stream.get());
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = 1;
    stream->level_buf = work.prepare(ISAL_DEF_LVL1_DEFAULT);
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    if (with_cursors(*stream, in, room, isal_deflate_stateless) != COMP_OK) throw std::bad_alloc();
    out.commit(room.data());
  } while (!bytes.empty());
}

void compress_zstd(std::string_view bytes, Buffer<char>& out) {
  const std::size_t bound = ZSTD_compressBound(bytes.size());
  const std::size_t size =
      ZSTD_compress(out.prepare(bound), bound, bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  out.resize(size);
}

}  // namespace

std::unique_ptr<Codec> make_codec(Compression compression, std::uint64_t max_window_bytes) {
  if (compression == Compression::gzip) return std::make_unique<Gzip>();
  if (compression == Compression::zstd) return std::make_unique<Zstd>(max_window_bytes);
  if (compression == Compression::xz) return std::make_unique<Xz>(max_window_bytes);
  return std::make_unique<Bzip2>();
}

void compress(std::string_view bytes, Compression compression, Buffer<char>& out) {
  out.clear();
  compression == Compression::gzip ? compress_gzip(bytes, out) : compress_zstd(bytes, out);
}

}  // namespace tokenmill
