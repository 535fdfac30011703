#include "pipeline/content_hash.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/file.h"
#include "base/hash.h"
#include "store/dtype.h"
#include "store/media_identity.h"
#include "store/read_plan.h"

namespace tokenmill {
namespace {

/// The characters that a number in a date, or a time after it, consists of.
constexpr std::string_view kDateCharacters = "0123456789 ,-/:.";

/// The size of the month's name, whole or in three letters, that ends the text; or 0.
std::size_t month_at_end(std::string_view text) {
  constexpr std::array<std::string_view, 12> kMonths{"January",   "February", "March",    "April",
                                                     "May",       "June",     "July",     "August",
                                                     "September", "October",  "November", "December"};
  for (const std::string_view month : kMonths) {
    if (text.ends_with(month)) return month.size();
    if (text.ends_with(month.substr(0, 3))) return 3;
  }
  return 0;
}

/// Many chat templates write the day of the build. This cuts out a year from 2000 to 2099 after a
/// month's name or before "-", with the rest of its date: "26 Jul 2024", "July 26, 2024" or "2024-07-26
/// 10:30". A system prompt's fixed date may come first, so the first four are cut.
void remove_dates(Buffer<char>& buffer) {
  constexpr int kMaxDates = 4;
  const auto before_numbers = [](std::string_view text) {
    return text.find_last_not_of(kDateCharacters) + 1;
  };
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::size_t at = 0;
  for (int removed = 0;
       removed < kMaxDates && (at = buffer.view().find("20", at)) != std::string_view::npos;) {
    const std::string_view text = buffer.view();
    const std::string_view year = text.substr(at, 5);
    // A date is short, and a long table of numbers must not be searched again for each of them.
    const std::size_t start = at - std::min<std::size_t>(at, 24);
    std::string_view before = text.substr(start, at - start);
    before = before.substr(0, before_numbers(before));
    const std::size_t month = month_at_end(before);
    if (year.size() < 4 || !is_digit(year[2]) || !is_digit(year[3]) || (month == 0 && !year.ends_with('-'))) {
      ++at;
      continue;
    }
    const std::size_t first =
        month == 0 ? at : start + before_numbers(before.substr(0, before.size() - month));
    const std::size_t end =
        at + std::min(text.substr(at, 20).find_first_not_of(kDateCharacters), text.substr(at, 20).size());
    buffer.commit(std::copy(buffer.begin() + end, buffer.end(), buffer.begin() + first));
    at = first;
    ++removed;
  }
}

}  // namespace

ContentHash::ContentHash(const Dataset& dataset, std::uint64_t seed) : dataset_(dataset), seed_(seed) {
  if (manifest_of(dataset).tokenizer) decoder_.emplace(dataset, std::nullopt);
}

void ContentHash::compute(std::uint64_t first, std::span<std::uint64_t> hashes) const {
  const DatasetReader reader(dataset_);
  const RowsInUse rows(reader, first, first + hashes.size());
  const bool may_tell_date = reader.manifest().traits.row_type == RowType::example;
  Buffer<TokenId> ids;
  Buffer<char> text;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    ids.clear();
    text.clear();
    if (decoder_) {
      decoder_->append_text(first + i, ids, text);
      if (may_tell_date) remove_dates(text);
    } else if (const Cell cell = reader.read_any_ids(first + i);
               append_as_ids(cell, std::uint64_t{1} << 32, ids)) {
      text.append(bytes_of(ids.span()));
    } else {
      text.append(cell.bytes());
    }
    hashes[i] = hash_of_media(reader, first + i, hash64(text.view(), seed_));
  }
  reader.release_parts(first, first + hashes.size());
}

}  // namespace tokenmill
