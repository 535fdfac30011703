#include "records/transcoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

using Converter =
    std::unique_ptr<std::remove_pointer_t<iconv_t>, decltype([](iconv_t open) { iconv_close(open); })>;

Converter open_converter(const std::string& name) {
  // iconv knows Python's "latin-1" and "utf-16-le" without their dashes.
  std::string joined = name;
  std::erase_if(joined, [](char c) { return c == '-' || c == '_'; });
  // Under its own name, iconv's Shift JIS has a yen sign for the backslash, which would break JSON's escapes.
  static const std::map<std::string, std::string> kAliases{
      {"shiftjis", "CP932"}, {"sjis", "CP932"}, {"utf8sig", "UTF-8"}, {"macroman", "MACINTOSH"}};
  const auto alias = kAliases.find(ascii_lower(joined));
  for (const std::string& spelling : {alias != kAliases.end() ? alias->second : name, joined}) {
    // After a slash, iconv takes options such as IGNORE, which lose text.
    if (spelling.empty() || spelling.find('/') != std::string::npos) break;
    iconv_t opened = iconv_open("UTF-8", spelling.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) != -1) return Converter(opened);
  }
  throw std::invalid_argument("unknown encoding " + quote(name) + "; `iconv -l` lists those that there are");
}

class ConvertedText final : public ByteStream {
 public:
  ConvertedText(InputStream source, const std::string& encoding)
      : source_(std::move(source)), converter_(open_converter(encoding)) {
    const std::string name = ascii_lower(encoding);
    if (name.starts_with("utf"))
      unit_bytes_ = name.find("16") != name.npos ? 2 : name.find("32") != name.npos ? 4 : 1;
  }

  std::size_t read(std::span<char> into) override {
    constexpr std::size_t kLongestCharacter = 8;
    char* out = into.data();
    std::size_t room = into.size();
    while (out == into.data()) {
      const std::string_view text = source_.peek(kLongestCharacter);
      if (text.empty() && source_.require(1).empty()) {
        // Some encodings hold a letter back, in case an accent follows.
        iconv(converter_.get(), nullptr, nullptr, &out, &room);
        break;
      }
      char* in = const_cast<char*>(text.data());
      std::size_t left = text.size();
      const int fault =
          iconv(converter_.get(), &in, &left, &out, &room) == static_cast<std::size_t>(-1) ? errno : 0;
      if (left != text.size()) {
        source_.skip(text.size() - left);
      } else if (fault == EILSEQ && out == into.data()) {
        source_.skip(std::min(unit_bytes_, left));
        *out++ = '\xFF';
      } else if (out == into.data()) {
        source_.require(kLongestCharacter);
        throw BadRecord("cut_off", "the text is cut off inside a character", "Copy or save the file again");
      }
    }
    return static_cast<std::size_t>(out - into.data());
  }

 private:
  InputStream source_;
  Converter converter_;
  std::size_t unit_bytes_ = 1;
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

}  // namespace

void check_encoding(const std::string& name) {
  if (!name.empty()) open_converter(name);
}

InputStream as_utf8(InputStream stream, const std::string& encoding) {
  constexpr std::array<std::pair<std::string_view, const char*>, 4> kMarks{{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                            {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                            {"\xFF\xFE", "UTF-16LE"},
                                                                            {"\xFE\xFF", "UTF-16BE"}}};
  for (const auto& [mark, name] : kMarks) {
    if (!stream.peek(4).starts_with(mark)) continue;
    stream.skip(mark.size());
    return InputStream(std::make_unique<ConvertedText>(std::move(stream), name));
  }
  bool is_utf8 = encoding.empty();
  for (; stream.peek(3).starts_with("\xEF\xBB\xBF"); is_utf8 = true) stream.skip(3);
  return is_utf8 ? std::move(stream)
                 : InputStream(std::make_unique<ConvertedText>(std::move(stream), encoding));
}

InputStream with_line_feeds(InputStream stream, bool crlf) {
  constexpr std::size_t kSniffed = std::size_t{64} << 10;
  const std::string_view head = stream.peek(kSniffed).substr(0, kSniffed);
  // In a table, the first line's end tells, since a cell may hold any other.
  const std::size_t first_return = head.find('\r');
  const std::size_t after_returns = head.find_first_not_of('\r', first_return);
  const bool lone_returns = first_return < kSniffed - 1 &&
                            (head.find('\n') == head.npos || (!crlf && after_returns < head.find('\n')));
  if (!lone_returns && !crlf) return stream;
  return InputStream(std::make_unique<LineFeeds>(std::move(stream), lone_returns));
}

}  // namespace tokenmill
