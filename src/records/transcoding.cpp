#include "records/transcoding.h"

#include <algorithm>
#include <cstring>

#include "base/utf8.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

class WideText final : public ByteStream {
 public:
  WideText(InputStream source, std::size_t width, bool big_endian)
      : source_(std::move(source)), width_(width), big_endian_(big_endian) {}

  std::size_t read(std::span<char> into) override {
    std::string_view in = source_.peek(4);
    if (in.size() < width_) {
      if (source_.require(width_).empty()) return 0;
      throw BadRecord("cut_off", "the text is cut off inside a character", "Copy or save the file again");
    }
    std::size_t used = 0;
    std::size_t made = 0;
    // A pair of surrogates is never split: only the stream's last unit is read with none in sight after it.
    do {
      char32_t c = unit(&in[used]);
      used += width_;
      if (width_ == 2 && c - 0xD800 < 0x400 && used + 2 <= in.size() && unit(&in[used]) - 0xDC00 < 0x400) {
        c = 0x10000 + ((c - 0xD800) << 10) + (unit(&in[used]) - 0xDC00);
        used += 2;
      }
      if (c > 0x10FFFF) {
        into[made++] = '\xFF';
      } else {
        made += utf8::encode(c, &into[made]);
      }
    } while (used + 4 <= in.size() && made + 4 <= into.size());
    source_.skip(used);
    return made;
  }

 private:
  char32_t unit(const char* at) const {
    char32_t value = 0;
    for (std::size_t i = 0; i < width_; ++i) {
      value = value << 8 | static_cast<unsigned char>(at[big_endian_ ? i : width_ - 1 - i]);
    }
    return value;
  }

  InputStream source_;
  std::size_t width_;
  bool big_endian_;
};

class LineFeeds final : public ByteStream {
 public:
  LineFeeds(InputStream source, bool lone_returns)
      : source_(std::move(source)), lone_returns_(lone_returns) {}

  std::size_t read(std::span<char> into) override {
    while (true) {
      const std::size_t count = source_.read(into);
      char* const end = into.data() + count;
      char* out = static_cast<char*>(std::memchr(into.data(), '\r', count));
      if (out == nullptr) return count;
      for (const char* in = out; in != end; ++in) {
        if (*in != '\r') {
          *out++ = *in;
        } else if (in + 1 != end ? in[1] != '\n' : !source_.peek(1).starts_with('\n')) {
          *out++ = lone_returns_ ? '\n' : '\r';
        }
      }
      if (out != into.data()) return static_cast<std::size_t>(out - into.data());
    }
  }

 private:
  InputStream source_;
  bool lone_returns_;
};

/// Without a mark, UTF-16 shows in its ASCII characters: every other byte is zero.
bool has_zeros_at(std::string_view head, std::size_t parity) {
  head = head.substr(0, 256);
  std::size_t zeros = 0;
  std::size_t others = 0;
  for (std::size_t i = 0; i < head.size(); ++i) (i % 2 == parity ? zeros : others) += head[i] == '\0' ? 1 : 0;
  return zeros >= 2 && zeros * 4 > head.size() && others * 8 < zeros;
}

}  // namespace

InputStream as_utf8(InputStream stream) {
  struct Mark {
    std::string_view bytes;
    bool big_endian;
  };
  const std::string_view head = stream.peek(256);
  for (const auto& [mark, big_endian] : {Mark{"\xFF\xFE\0\0"sv, false}, Mark{"\0\0\xFE\xFF"sv, true},
                                         Mark{"\xFF\xFE", false}, Mark{"\xFE\xFF", true}}) {
    if (!head.starts_with(mark)) continue;
    stream.skip(mark.size());
    return InputStream(std::make_unique<WideText>(std::move(stream), mark.size(), big_endian));
  }
  for (const bool big_endian : {false, true}) {
    if (has_zeros_at(head, big_endian ? 0 : 1)) {
      return InputStream(std::make_unique<WideText>(std::move(stream), 2, big_endian));
    }
  }
  while (stream.peek(3).starts_with("\xEF\xBB\xBF")) stream.skip(3);
  return stream;
}

InputStream with_line_feeds(InputStream stream, bool crlf) {
  constexpr std::size_t kSniffed = std::size_t{64} << 10;
  const std::string_view head = stream.peek(kSniffed).substr(0, kSniffed);
  const bool lone_returns = head.find('\n') == head.npos && head.find('\r') < kSniffed - 1;
  if (!lone_returns && !crlf) return stream;
  return InputStream(std::make_unique<LineFeeds>(std::move(stream), lone_returns));
}

}  // namespace tokenmill
