#include "encoders/prompt/labels.h"

#include <algorithm>
#include <charconv>

#include "base/printable.h"
#include "base/text.h"

namespace tokenmill {

bool is_unlabelled(const Value& value) { return value.kind <= ValueKind::null || trim(value.text).empty(); }

std::int64_t class_of(const Value& value, const std::vector<std::string>& classes) {
  const std::string_view text = trim(value.text);
  if (const auto named = std::ranges::find(classes, text); named != classes.end())
    return named - classes.begin();
  std::optional<std::int64_t> number = as_integer(value);
  if (const std::string word = number ? "" : ascii_lower(text); word == "true" || word == "false")
    number = word == "true" ? 1 : 0;
  if (number && (classes.empty() || (*number >= kUnlabelled && *number < std::ssize(classes))))
    return *number;
  throw BadRecord(
      "bad_label",
      "the label " + quote(text) +
          (classes.empty() ? " is no whole number" : " is none of the classes " + quote_list(classes)),
      "Name the classes with ‹--label-names A,B› or ‹--task›, store it as it is with ‹--keep label›");
}

float score_of(const Value& value) {
  const std::string_view text = trim(value.text);
  double score = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), score);
  if (error == std::errc() && end == text.end()) return static_cast<float>(score);
  throw BadRecord("bad_label", "the label " + quote(text) + " is no number");
}

}  // namespace tokenmill
