#include "transform/row_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "base/printable.h"
#include "base/text.h"
#include "records/file_stream.h"
#include "records/polling_control.h"
#include "records/transcoding.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// NumPy and spreadsheets write 3 as "3.0" or "3.000e+00".
std::optional<std::uint64_t> whole_number(std::string_view word) {
  constexpr double kMaxExact = 0x1p53;
  double number = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), number);
  if (error != std::errc() || stop != word.end() || number < 0 || number > kMaxExact ||
      number != std::floor(number))
    return std::nullopt;
  return static_cast<std::uint64_t>(number);
}

std::string text_of(const std::string& file) {
  const Input input = file == "-" ? Input{std::string(kStandardInput), Input::Kind::pipe}
                      : std::filesystem::is_other(file)
                          ? Input{file, Input::Kind::pipe}
                          : Input{file, Input::Kind::file, std::filesystem::file_size(file)};
  PollingControl control([] {});
  InputStream stream =
      with_line_feeds(as_utf8(InputStream(std::make_unique<FileStream>(input, control, nullptr))), true);
  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  while (const std::size_t size = stream.read(block)) text.append(block, 0, size);
  return text;
}

}  // namespace

std::vector<std::uint64_t> read_row_numbers(const std::string& file, std::uint64_t rows) {
  constexpr std::string_view kBetween = " \t\r,;[]\"";
  const std::string name = file == "-" ? std::string(kStandardInput) : file;
  const std::string text = text_of(file);
  std::vector<std::uint64_t> numbers;
  std::uint64_t line = 1;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1, ++line) {
    end = std::min(text.find('\n', start), text.size());
    std::string_view rest = std::string_view(text).substr(start, end - start);
    for (rest = rest.substr(0, rest.find('#')); !(rest = trim(rest, kBetween)).empty();) {
      const std::string_view word = rest.substr(0, rest.find_first_of(kBetween));
      rest.remove_prefix(word.size());
      const std::optional<std::uint64_t> row = whole_number(word);
      // "1.000" may be a thousand.
      if (!row || (word.size() > 4 && word[word.size() - 4] == '.' && *row != 0))
        throw DataError(name, line, quote(word) + " is not a row's number",
                        "Write one number on each line, from 0.");
      if (numbers.emplace_back(*row) >= rows) {
        throw DataError(name, line,
                        "there is no row " + std::string(word) + " among " + count_of(rows, "row"),
                        "Rows count from 0. Were the numbers taken from another dataset?");
      }
    }
  }
  return numbers;
}

}  // namespace tokenmill
