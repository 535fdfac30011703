#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "records/framing.h"

namespace tokenmill {
namespace {

class WholeFramer final : public Framer {
  std::optional<Frame> find(std::string_view text, bool last) override {
    scanned_ = text.size();
    return rest(text, last);
  }
};

class LineFramer final : public Framer {
  bool frames_lines() const override { return true; }
  std::optional<Frame> find(std::string_view text, bool last) override {
    if (const std::size_t end = text.find('\n', scanned_); end != text.npos) return Frame{end, end + 1};
    scanned_ = text.size();
    return rest(text, last);
  }
};

class SeparatorFramer final : public Framer {
 public:
  explicit SeparatorFramer(std::string_view separator) : separator_(separator) {}

 private:
  std::optional<Frame> find(std::string_view text, bool last) override {
    const void* found =
        memmem(text.data() + scanned_, text.size() - scanned_, separator_.data(), separator_.size());
    if (found != nullptr) {
      const auto end = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
      return Frame{end, end + separator_.size()};
    }
    scanned_ = text.size() - std::min(text.size(), separator_.size() - 1);
    // The line end after a last separator is no document.
    return last && text == "\n" ? Frame{1, 1, false} : rest(text, last);
  }

  std::string_view separator_;
};

/// Paragraphs end at a line that is empty or has only spaces and tabs.
class ParagraphFramer final : public Framer {
  std::optional<Frame> find(std::string_view text, bool last) override {
    if (scanned_ == 0) {
      const std::size_t first = std::min(text.find_first_not_of(" \t"), text.size());
      if (first == text.size())
        return last && first != 0 ? std::optional(Frame{first, first, false}) : std::nullopt;
      if (text[first] == '\n') return Frame{first + 1, first + 1, false};
    }
    for (std::size_t end = 0; (end = text.find('\n', scanned_)) != text.npos; scanned_ = end + 1) {
      const std::size_t next = text.find_first_not_of(" \t", end + 1);
      if (next == text.npos && !last) {
        scanned_ = end;
        return std::nullopt;
      }
      if (next == text.npos || text[next] == '\n') return Frame{end, end + 1};
    }
    scanned_ = text.size();
    return rest(text, last);
  }
};

class PlainParser final : public RecordParser {
 public:
  explicit PlainParser(const ReadOptions& options) : options_(options) {}

  void parse(Chunk& chunk, RecordSink& sink) const override {
    std::vector<Value> values(options_.fields.size());
    const auto other =
        std::ranges::find(options_.fields.begin() + 1, options_.fields.end(), true, &Field::required);
    for_each_frame(chunk, options_, sink, [&](std::span<char> text, std::uint64_t line) {
      if (other != options_.fields.end()) throw missing_field(*other, {&options_.fields[0].name, 1});
      values[0] = {ValueKind::text, {text.data(), text.size()}};
      sink.accept({line, values});
    });
  }

 private:
  const ReadOptions& options_;
};

std::unique_ptr<Framer> framer_for(InputFormat format, std::string_view separator) {
  if (format == InputFormat::lines) return line_framer();
  if (format == InputFormat::paragraphs) return std::make_unique<ParagraphFramer>();
  if (separator.empty()) return std::make_unique<WholeFramer>();
  return std::make_unique<SeparatorFramer>(separator);
}

}  // namespace

std::unique_ptr<Framer> line_framer() { return std::make_unique<LineFramer>(); }

TextFormat plain_format(InputFormat format, const ReadOptions& options) {
  return {framer_for(format, options.separator), std::make_shared<PlainParser>(options)};
}

}  // namespace tokenmill
