#include <algorithm>
#include <array>

#include "base/printable.h"
#include "base/text.h"
#include "records/framing.h"

namespace tokenmill {
namespace {

class FastaFramer final : public Framer {
  std::optional<Frame> find(std::string_view text, bool last) override {
    for (std::size_t at = scanned_; (at = text.find('>', at)) != text.npos; ++at) {
      if (at != 0 && text[at - 1] == '\n') return Frame{at, at};
    }
    scanned_ = text.size();
    return rest(text, last);
  }
};

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trim(line);
}

class FastaParser final : public RecordParser {
 public:
  explicit FastaParser(const ReadOptions& options) : options_(options) {
    for (const Field& field : options.fields) {
      const std::size_t part = find_column(names_, field.name);
      if (part == names_.size() && field.required && field.name != "text") throw missing_field(field, names_);
      parts_.push_back(field.name == "text" ? 0 : part);
    }
  }

  void parse(Chunk& chunk, RecordSink& sink) const override {
    std::vector<Value> values(parts_.size());
    for_each_frame(chunk, options_, sink, [&](std::span<char> record, std::uint64_t line) {
      std::string_view text(record.data(), record.size());
      std::string_view header;
      while (!text.empty() && (header.empty() || header.starts_with(';'))) header = take_line(text);
      if (header.empty() || header.starts_with(';')) return;
      if (!header.starts_with('>')) {
        throw BadRecord("invalid_fasta",
                        "expected a header that starts with \">\", but found " + quote(header, 40));
      }
      header = trim(header.substr(1));
      const std::string_view id = header.substr(0, header.find_first_of(" \t"));
      const std::array parts{join_lines(text, record.last(text.size()).data()), header, id,
                             trim(header.substr(id.size()))};
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (parts_[i] < parts.size()) values[i] = {ValueKind::text, parts[parts_[i]]};
      }
      sink.accept({line, values});
    });
  }

 private:
  static std::string_view join_lines(std::string_view lines, char* const start) {
    char* out = start;
    while (!lines.empty()) {
      const std::string_view line = take_line(lines);
      if (line.starts_with(';')) continue;
      for (const char c : line) {
        *out = c;
        out += c != ' ' && c != '\t' ? 1 : 0;
      }
    }
    return {start, out};
  }

  const std::vector<std::string> names_{"sequence", "header", "id", "description"};
  const ReadOptions& options_;
  /// For each field, its position in names_.
  std::vector<std::size_t> parts_;
};

}  // namespace

TextFormat fasta_format(const ReadOptions& options) {
  return {std::make_unique<FastaFramer>(), std::make_shared<FastaParser>(options)};
}

}  // namespace tokenmill
