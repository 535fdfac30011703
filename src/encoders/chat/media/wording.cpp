#include "encoders/chat/media/wording.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"

namespace tokenmill::chat {
namespace {

constexpr std::string_view kWordingVariables[] = {"RUN",  "OVERVIEW", "ROWS",  "COLUMNS", "ROW",     "COLUMN",
                                                  "ROW0", "COLUMN0",  "INDEX", "FRAME",   "SECONDS", "CLOCK"};

/// Appends the text, and calls `write` in the place of each {{name}}.
template <typename Write>
void fill_in(std::string_view text, std::string& out, const Write& write) {
  for (std::size_t open = 0; (open = text.find("{{")) != text.npos;) {
    const std::size_t close = text.find("}}", open);
    if (close == text.npos) break;
    out += text.substr(0, open);
    write(text.substr(open + 2, close - open - 2));
    text.remove_prefix(close + 2);
  }
  out += text;
}

}  // namespace

class Wording::Writer {
 public:
  Writer(const MediaLayout& layout, std::string_view token, std::size_t index)
      : layout_(layout), token_(token), index_(index) {}

  void add(std::string_view pattern, bool is_cell = false) {
    fill_in(pattern, result.text, [&](std::string_view name) {
      if (name != "RUN" && name != "OVERVIEW") return add_value(name);
      const double cells = is_cell ? 1 : layout_.rows * layout_.columns;
      result.text += token_;
      result.runs.push_back(
          static_cast<std::uint64_t>(name == "RUN" ? cells * layout_.tokens : layout_.overview));
    });
  }

  MediaText result;
  // All from 0.
  std::uint64_t frame = 0;
  std::uint64_t row = 0;
  std::uint64_t column = 0;

 private:
  void add_value(std::string_view name) {
    const auto out = std::back_inserter(result.text);
    if (name == "SECONDS" || name == "CLOCK") {
      const double seconds = layout_.frames.seconds(static_cast<double>(frame));
      name == "SECONDS" ? fmt::format_to(out, "{:.1f}", seconds)
                        : fmt::format_to(out, "{:02.0f}:{:02.0f}", std::floor(seconds / 60),
                                         std::floor(std::fmod(seconds, 60)));
      return;
    }
    const std::pair<std::string_view, std::uint64_t> numbers[] = {
        {"ROWS", static_cast<std::uint64_t>(layout_.rows)},
        {"COLUMNS", static_cast<std::uint64_t>(layout_.columns)},
        {"ROW", row + 1},
        {"COLUMN", column + 1},
        {"ROW0", row},
        {"COLUMN0", column},
        {"INDEX", index_},
        {"FRAME", frame + 1}};
    for (const auto& [known, number] : numbers) {
      if (known == name) fmt::format_to(out, "{}", number);
    }
  }

  const MediaLayout& layout_;
  std::string_view token_;
  std::size_t index_;
};

Wording::Wording(const Json& given, const Json& tokens) : is_plain_(given.is_null()) {
  if (is_plain_) return;
  const std::pair<std::string_view, std::string*> parts[] = {
      {"start", &start_},       {"head", &head_},           {"cell", &cell_},
      {"cell_gap", &cell_gap_}, {"row_gap", &row_gap_},     {"tail", &tail_},
      {"whole", &whole_},       {"frame_gap", &frame_gap_}, {"letters", &letters_}};
  const Json all = given.is_string() ? Json::object({{"head", given}}) : given;
  for (const auto& [key, text] : all.as_object()) {
    const auto* part = std::ranges::find(parts, key, [](const auto& known) { return known.first; });
    if (part == std::end(parts)) throw JsonError("a wording has no " + quote(key));
    *part->second = with_tokens(text.as_string(), tokens);
  }
}

MediaText Wording::write(const MediaLayout& layout, std::string_view token, std::size_t index) const {
  const double cells = layout.rows * layout.columns;
  const double tokens = std::max(cells * layout.tokens + layout.overview, 0.0);
  if (!(layout.frames.count * std::max({tokens, cells, 1.0}) <= kMaxMediaTokens)) reject_many_media_tokens();
  if (is_plain_) return {{}, {static_cast<std::uint64_t>(layout.frames.count * tokens)}, {}};
  const auto frames = static_cast<std::uint64_t>(layout.frames.count);
  const auto rows = static_cast<std::uint64_t>(cell_.empty() ? 0 : layout.rows);
  const auto columns = static_cast<std::uint64_t>(layout.columns);
  Writer out(layout, token, index);
  out.add(start_);
  for (out.frame = 0; out.frame < frames; ++out.frame) {
    if (out.frame != 0) out.add(frame_gap_);
    if (cells == 0 && !whole_.empty()) {
      out.add(whole_);
      continue;
    }
    out.add(head_);
    for (out.row = 0; out.row < rows; ++out.row) {
      if (out.row != 0) out.add(row_gap_);
      for (out.column = 0; out.column < columns; ++out.column) {
        if (out.column != 0) out.add(cell_gap_);
        out.add(cell_, true);
      }
    }
    out.add(tail_);
  }
  out.result.letters = letters_;
  return std::move(out.result);
}

std::string with_tokens(std::string_view text, const Json& tokens) {
  std::string filled;
  fill_in(text, filled, [&](std::string_view name) {
    if (tokens[name].is_string()) {
      filled += tokens[name].as_string();
    } else if (std::ranges::count(kWordingVariables, name) != 0) {
      filled += fmt::format("{{{{{}}}}}", name);
    } else {
      throw JsonError("nothing is known as " + quote(name));
    }
  });
  return filled;
}

}  // namespace tokenmill::chat
