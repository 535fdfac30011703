#include "records/table_dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/printable.h"

namespace tokenmill {
namespace {

/// A quote opens a cell only at the cell's start; anywhere else outside quotes it is text.
class QuotedRowFramer final : public Framer {
 public:
  explicit QuotedRowFramer(const Dialect& dialect) : dialect_(dialect) {}

 private:
  std::optional<Frame> find(std::string_view text, bool last) override {
    std::size_t& at = scanned_;
    while (at < text.size()) {
      if (in_quotes_) {
        at = std::min(text.find('"', at), text.size());
        if (at + 1 >= text.size()) break;
        in_quotes_ = text[at + 1] == '"';
        at += in_quotes_ ? 2 : 1;
        continue;
      }
      at += search_.find_either(text.substr(at), '"', '\n');
      if (at == text.size()) break;
      if (text[at] == '\n') return Frame{at, at + 1};
      in_quotes_ = starts_cell(text.substr(0, at++));
    }
    return rest(text, last);
  }

  bool starts_cell(std::string_view before) const {
    if (before.empty() || before.back() == dialect_.separator) return true;
    return dialect_.spaced && before.size() >= 2 && before.back() == ' ' &&
           before.end()[-2] == dialect_.separator;
  }

  const simd::ByteSearch& search_ = simd::byte_search();
  Dialect dialect_;
  bool in_quotes_ = false;
};

char* find(char* from, char* end, char byte) {
  void* found = std::memchr(from, byte, static_cast<std::size_t>(end - from));
  return found != nullptr ? static_cast<char*>(found) : end;
}

[[noreturn]] void fail(const Dialect& dialect, const std::string& cause) {
  throw BadRecord("invalid_row", cause,
                  dialect.separator == '\t'
                      ? "Double each quote in a quoted cell, where Spark puts a backslash; if quotes are "
                        "plain text here, pass ‹--input-format tsv-unquoted›"
                      : "Double each quote in a quoted cell, where Spark puts a backslash");
}

/// `at` is at the opening quote, and is moved past the closing one.
std::string_view unquote(char*& at, char* end, const Dialect& dialect) {
  char* const start = ++at;
  for (char* out = start;;) {
    char* const quote_at = find(at, end, '"');
    if (quote_at == end) fail(dialect, "a quote in this row is never closed");
    if (out != at) std::memmove(out, at, static_cast<std::size_t>(quote_at - at));
    out += quote_at - at;
    at = quote_at + 1;
    if (at == end || *at != '"') return {start, out};
    *out++ = *at++;
  }
}

}  // namespace

std::unique_ptr<Framer> row_framer(const Dialect& dialect) {
  return dialect.quoted ? std::make_unique<QuotedRowFramer>(dialect) : line_framer();
}

void split_row(std::span<char> row, const Dialect& dialect, std::vector<std::string_view>& cells) {
  cells.clear();
  char* at = row.data();
  char* end = at + row.size();
  while (end != at && end[-1] == '\r') --end;
  while (true) {
    if (dialect.quoted && at != end && *at == '"') {
      cells.push_back(unquote(at, end, dialect));
      while (at != end && *at == ' ') ++at;
      if (at != end && *at != dialect.separator) {
        fail(dialect, fmt::format("a closing quote is followed by {}", quote({at, end}, 24)));
      }
    } else {
      char* const start = std::exchange(at, find(at, end, dialect.separator));
      cells.emplace_back(start, at);
    }
    if (at == end) return;
    ++at;
    if (dialect.spaced && at != end && *at == ' ') ++at;
  }
}

}  // namespace tokenmill
