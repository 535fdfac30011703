#include <algorithm>

#include "base/json_lexer.h"
#include "base/printable.h"
#include "base/text.h"
#include "records/framing.h"
#include "records/json_scanner.h"

namespace tokenmill {
namespace {

/// Frames values that may span lines: the items of an array, or values one after another. It only follows
/// brackets and strings, and leaves all checking to the parser.
class ValueFramer final : public Framer {
 public:
  explicit ValueFramer(bool in_array) : in_array_(in_array) {}

 private:
  std::optional<Frame> find(std::string_view text, bool last) override {
    if (closed_) return std::nullopt;
    if (scanned_ == 0) {
      const std::size_t start = std::min(text.find_first_not_of(" \t\r\n,"), text.size());
      if (start != 0) return Frame{start, start, false};
      if (in_array_ && text.starts_with(']')) return close(text, last);
    }
    if (const std::size_t end = scan(text); end != 0) return Frame{end, end};
    if (last && in_array_) {
      throw BadRecord("cut_off",
                      "the JSON array is cut off, or a bracket or quote from here on is not closed",
                      "Copy or export the file again");
    }
    return rest(text, last);
  }

  /// Passes over an array's closing bracket, and over the opening one of a next array if files were joined.
  std::optional<Frame> close(std::string_view text, bool last) {
    const std::size_t next = text.find_first_not_of(kBlanks, 1);
    if (next == text.npos) {
      closed_ = last;
      return last ? std::optional(Frame{text.size(), text.size(), false}) : std::nullopt;
    }
    if (text[next] == '[') return Frame{next + 1, next + 1, false};
    throw BadRecord("invalid_json", "invalid JSON: the array is followed by " + quote(text.substr(next), 24),
                    "If each line is a record, pass ‹--input-format jsonl›");
  }

  /// Returns the value's end, or 0 if the text ends first.
  std::size_t scan(std::string_view text) {
    std::size_t at = scanned_;
    while (const char token = lexer_.next(text, at)) {
      if (token == '{' || token == '[') {
        ++depth_;
      } else if (depth_ != 0) {
        if ((token == '}' || token == ']') && --depth_ == 0) return at;
      } else if (token == JsonLexer::kString) {
        return at;
      } else if (at != 1 && (token == ',' || token == ']' || token == '\n')) {
        return at - 1;
      }
    }
    scanned_ = at;
    return 0;
  }

  JsonLexer lexer_;
  bool in_array_;
  bool closed_ = false;
  std::size_t depth_ = 0;
};

class JsonParser final : public RecordParser {
 public:
  JsonParser(const ReadOptions& options, bool in_array) : options_(options), in_array_(in_array) {}

  void parse(Chunk& chunk, RecordSink& sink) const override {
    JsonScanner scanner(options_.fields, options_.replace_invalid);
    for_each_frame(chunk, options_, sink, [&](std::span<char> text, std::uint64_t line) {
      const Restore restore(text.data() + text.size());
      scanner.start(text);
      while (scanner.has_next()) {
        const Record record{line, scanner.next(in_array_)};
        if (scanner.repaired()) sink.count("repaired", 1);
        try {
          sink.accept(record);
        } catch (const BadRecord& fault) {
          sink.reject(line, fault);
        }
      }
    });
  }

 private:
  /// The scanner overwrites the byte after a record, which may be the first of the next.
  class Restore {
   public:
    explicit Restore(char* at) : at_(at), byte_(*at) {}
    Restore(const Restore&) = delete;
    Restore& operator=(const Restore&) = delete;
    ~Restore() { *at_ = byte_; }

   private:
    char* at_;
    char byte_;
  };

  const ReadOptions& options_;
  bool in_array_;
};

/// Whether the first object is spread over lines, as jq prints it, and not just a damaged line.
bool is_indented(std::string_view head) {
  const std::size_t end = head.find('\n');
  if (end == head.npos) return false;
  const std::string_view first = trim(head.substr(0, end));
  const std::string_view after = trim(head.substr(end));
  return first.starts_with('{') && (first == "{" || first.ends_with(',') || first.ends_with('[')) &&
         (after.starts_with('"') || (first.ends_with('[') && head.substr(end).starts_with("\n ")));
}

/// Whether a text starts with a list of a chat's messages, which is one record, and not with a list of
/// records.
bool starts_with_messages(std::string_view text) {
  if (!text.starts_with('[')) return false;
  text = trim(text.substr(1));
  const std::optional<Framer::Frame> first = ValueFramer(false).next(text, true);
  if (!first || !text.starts_with('{')) return false;
  std::vector<Field> fields;
  for (const char* name : {"role", "from", "content", "value", "parts"}) fields.push_back({name, false});
  std::string item = std::string(kChunkPadding, ' ').append(text, 0, first->end).append(kChunkPadding, ' ');
  JsonScanner scanner(fields, true);
  scanner.start({&item[kChunkPadding], first->end});
  try {
    const std::span<const Value> values = scanner.next(false);
    const auto is_there = [](const Value& value) { return value.kind != ValueKind::missing; };
    return std::ranges::any_of(values.first(2), is_there) && std::ranges::any_of(values.subspan(2), is_there);
  } catch (const BadRecord&) {
    return false;
  }
}

}  // namespace

InputFormat detect_json_layout(InputStream& stream, InputFormat format, const ReadOptions& options) {
  // The sample must hold a chat's first message, which may be long.
  const bool takes_lists = options.fields[0].takes_bare_list;
  const std::size_t sample = takes_lists ? std::size_t{1} << 20 : std::size_t{64} << 10;
  const std::string_view head = stream.peek(sample).substr(0, sample);
  const std::string_view text = head.substr(std::min(head.find_first_not_of(kBlanks), head.size()));
  const std::string_view first_line = trim(text.substr(0, text.find('\n')));
  if (takes_lists && starts_with_messages(text))
    return first_line.ends_with(']') ? InputFormat::jsonl_strict : InputFormat::json_indented;
  // In a file that is named as JSON Lines, "[1, 2]" before other lines is a bad record.
  const bool one_of_many = first_line.ends_with(']') && !trim(text.substr(first_line.size())).empty();
  // So is a line of a log, such as "[INFO] start". In an array, "[" or a comma comes before an object.
  const bool is_above_objects = text.starts_with('[') && !trim(text.substr(1)).starts_with('{') &&
                                !first_line.ends_with(',') && !first_line.ends_with('[') &&
                                trim(text.substr(first_line.size())).starts_with('{');
  if (text.starts_with('[') && !(format == InputFormat::jsonl && one_of_many) && !is_above_objects)
    return InputFormat::json_array;
  return is_indented(text) ? InputFormat::json_indented : InputFormat::jsonl_strict;
}

TextFormat json_format(InputStream& stream, InputFormat layout, const ReadOptions& options) {
  auto parser = std::make_shared<JsonParser>(options, layout == InputFormat::json_array);
  if (layout == InputFormat::jsonl_strict) return {line_framer(), std::move(parser)};
  if (layout == InputFormat::json_indented) return {std::make_unique<ValueFramer>(false), std::move(parser)};
  std::uint64_t line = 1;
  for (std::string_view next; !(next = stream.require(1)).starts_with('['); stream.skip(1)) {
    if (next.empty()) return {line_framer(), std::move(parser), line};
    if (kBlanks.find(next[0]) == kBlanks.npos)
      throw BadRecord("invalid_json", "the file does not start with a JSON array", "Check ‹--input-format›");
    line += next[0] == '\n' ? 1 : 0;
  }
  stream.skip(1);
  return {std::make_unique<ValueFramer>(true), std::move(parser), line};
}

}  // namespace tokenmill
