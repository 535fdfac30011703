#include <algorithm>
#include <array>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "records/framing.h"

namespace tokenmill {
namespace {

class FastaFramer final : public Framer {
  std::optional<Frame> find(std::string_view text, bool last) override {
    for (std::size_t at = scanned_; (at = text.find('>', at)) != text.npos; ++at) {
      if (at != 0 && (text[at - 1] == '\n' || text[at - 1] == '\0')) return Frame{at, at};
    }
    scanned_ = text.size();
    return rest(text, last);
  }
};

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trim(line, std::string_view(" \t\r\n\0", 5));
}

/// ColabFold and HH-suite start an alignment with a line that has a "#".
bool is_comment(std::string_view line) { return line.starts_with(';') || line.starts_with('#'); }

/// HH-suite keeps secondary structure and the like in entries of these names.
constexpr std::array<std::string_view, 7> kAnnotations{"ss_pred", "ss_conf", "ss_dssp", "sa_dssp",
                                                       "aa_pred", "aa_conf", "aa_dssp"};

/// Empty if only comments are left.
std::string_view take_header(std::string_view& text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.empty() || is_comment(line)) continue;
    if (line.starts_with('>')) return line;
    throw BadRecord("invalid_fasta",
                    "expected a header that starts with \">\", but found " + quote(line, 40));
  }
  return {};
}

std::size_t end_of_residues(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('>', at)) != text.npos; at = text.find('\n', at)) {
    if (!is_comment(trim(text.substr(text.rfind('\n', at) + 1)))) return at;
  }
  return text.size();
}

std::string_view join_lines(std::string_view lines, char* const start) {
  char* out = start;
  while (!lines.empty()) {
    std::string_view line = take_line(lines);
    if (is_comment(line)) continue;
    // The second of two joined files may start with a byte order mark.
    if (line.ends_with("\xEF\xBB\xBF")) line.remove_suffix(3);
    for (const char c : line) {
      *out = c;
      // MMseqs2 puts a zero byte between two alignments.
      out += c != ' ' && c != '\t' && c != '\0' ? 1 : 0;
    }
  }
  return {start, out};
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
      // A frame has several entries where files without a last line end were joined.
      for (std::string_view text(record.data(), record.size()); !text.empty();) {
        const char* const start = text.data();
        const std::string_view header = take_header(text);
        if (header.empty()) return;
        line += simd::count_newlines({start, header.data()});
        const std::string_view lines = text.substr(0, end_of_residues(text));
        const std::uint64_t first_line = std::exchange(line, line + 1 + simd::count_newlines(lines));
        const std::string_view residues = join_lines(lines, record.last(text.size()).data());
        text.remove_prefix(lines.size());
        try {
          take_entry(trim(header.substr(1)), residues, first_line, values, sink);
        } catch (const BadRecord& fault) {
          sink.reject(first_line, fault);
        }
      }
    });
  }

 private:
  void take_entry(std::string_view header, std::string_view residues, std::uint64_t line,
                  std::vector<Value>& values, RecordSink& sink) const {
    const std::string_view id = header.substr(0, header.find_first_of(" \t"));
    if (std::ranges::find(kAnnotations, id) != kAnnotations.end()) return sink.count("annotations", 1);
    const std::array parts{residues, header, id, trim(header.substr(id.size()))};
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (parts_[i] < parts.size()) values[i] = {ValueKind::text, parts[parts_[i]]};
    }
    sink.accept({line, values});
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
