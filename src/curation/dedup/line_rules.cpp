#include "curation/dedup/line_rules.h"

#include <algorithm>

namespace tokenmill::curation {
namespace {

constexpr unsigned kMinLineWords = 3;
/// A line's start has enough words, unless it is a row of symbols.
constexpr std::size_t kMaxCountedBytes = 128;
/// Longer lines are paragraphs, in which a sign of code proves little.
constexpr std::size_t kMaxSearchedBytes = 200;

constexpr std::string_view kCodeStarts[] = {
    "import ", "from ",   "package ", "using ",  "use ",    "require ", "include ", "export ",
    "module ", "def ",    "class ",   "return ", "public ", "let ",     "var ",     "const ",
    "func ",   "fn ",     "sudo ",    "pip ",    "npm ",    "git ",     "cd ",      "echo ",
    "set ",    "SELECT ", "FROM ",    "WHERE ",  "INSERT ", "CREATE ",  "ORDER ",   "GROUP ",
    "RUN ",    "COPY ",   "$ ",       ">>>",     "//",      "/*",       "#",        "<",
    "@",       "\\",      "--",       "%",       ";",       "{",        "}"};
constexpr std::string_view kCodeSigns[] = {" = ", "==", ":=", "+=", "<-", "::", "()", "=>", " --", "&&"};

bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

/// `name(`, `name=` or `name_`, as no sentence starts.
bool starts_with_identifier(std::string_view line) {
  const auto* const end =
      std::ranges::find_if(line, [](char c) { return !is_small_letter(c) && !is_capital(c) && c != '.'; });
  return end != line.end() && (*end == '=' || *end == '_' || (*end == '(' && end != line.begin()));
}

/// A command, a setting or a query, in small letters.
bool looks_like_command(std::string_view line) {
  if (line.starts_with("- ")) line.remove_prefix(2);
  if (line.starts_with("./")) return true;
  if (line.empty() || !is_small_letter(line[0]) || line.size() > kMaxSearchedBytes) return false;
  constexpr std::string_view kClauses[] = {"select ",    "where ",      "group by ",
                                           "order by ",  "having ",     "insert into ",
                                           "left join ", "inner join ", "create table "};
  constexpr std::string_view kSigns[] = {" -", " +", " /",  " ./",  " | ", " > ",
                                         "$",  "_",  ".sh", ".tar", ".py"};
  return line.substr(0, line.find(' ')).ends_with(':') ||
         std::ranges::any_of(kClauses, [&](std::string_view start) { return line.starts_with(start); }) ||
         std::ranges::any_of(kSigns, [&](std::string_view sign) { return line.find(sign) != line.npos; });
}

bool looks_like_code(const RemovableLine& line) {
  const std::string_view content = line.content;
  if (line.whole.starts_with('\t') || line.whole.starts_with("  ")) return true;
  // A table's row would leave a hole, as a line of code does.
  if (content.front() == '|' && content.back() == '|') return true;
  if (std::string_view(";{}[(\\").find(content.back()) != std::string_view::npos) return true;
  if (is_small_letter(content.front()) && content.back() == ':') return true;
  const auto starts = [&](std::string_view start) {
    return start[0] == content[0] && content.starts_with(start);
  };
  if (std::ranges::any_of(kCodeStarts, starts) || starts_with_identifier(content) ||
      looks_like_command(content))
    return true;
  const auto holds = [&](std::string_view sign) {
    // Spaces are common, so the search is for what follows one.
    return content.find(sign[1]) != std::string_view::npos && content.find(sign) != std::string_view::npos;
  };
  return content.size() <= kMaxSearchedBytes && std::ranges::any_of(kCodeSigns, holds);
}

bool starts_like_prose(std::string_view line) {
  return static_cast<unsigned char>(line[0]) >= 0x80 ||
         (is_capital(line[0]) && line.size() > 1 && !is_capital(line[1]));
}

/// Follows Markdown's fences, Python's long strings and C's comments from line to line.
class Fence {
 public:
  bool covers(std::string_view line) {
    if (!closer_.empty()) {
      if (line.find(closer_) != std::string_view::npos) closer_ = {};
      return true;
    }
    for (const std::string_view opener : {"```", "~~~", R"(""")", "'''", "/*"}) {
      const bool may_end_line = opener == R"(""")";
      if (!line.starts_with(opener) && !(may_end_line && line.ends_with(opener))) continue;
      const std::string_view closer = opener == "/*" ? "*/" : opener;
      if (line.find(closer, line.find(opener) + opener.size()) == std::string_view::npos) closer_ = closer;
      return true;
    }
    return false;
  }

 private:
  std::string_view closer_;
};

}  // namespace

std::span<const RemovableLine> LineFinder::find(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  lines_.clear();
  Fence fence;
  std::size_t code_lines = 0;
  while (!text.empty()) {
    const std::string_view whole = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(whole.size());
    const std::size_t begin = whole.find_first_not_of(kSpace);
    if (begin == std::string_view::npos) continue;
    const RemovableLine line{whole.substr(begin, whole.find_last_not_of(kSpace) + 1 - begin), whole};
    lines_.push_back({line, fence.covers(line.content) || looks_like_code(line)});
    code_lines += lines_.back().is_code ? 1 : 0;
  }

  // Not every line of a program shows that it is one, so its company counts too.
  const bool is_program = 3 * code_lines >= lines_.size();
  removable_.clear();
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    const Line& line = lines_[i];
    if (line.is_code || (is_program && !starts_like_prose(line.content))) continue;
    if (i > 0 && i + 1 < lines_.size() && lines_[i - 1].is_code && lines_[i + 1].is_code) continue;
    words_.split(line.content.substr(0, kMaxCountedBytes));
    if (words_.weight() >= std::uint64_t{kMinLineWords} * kWordWeight) removable_.push_back(line);
  }
  return removable_;
}

}  // namespace tokenmill::curation
