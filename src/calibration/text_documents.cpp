#include "calibration/text_documents.h"

#include <algorithm>
#include <bit>

#include "base/environment.h"
#include "base/scratch.h"
#include "base/text.h"
#include "base/threads.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

/// Only for guessing how many draws a window takes. English has between 4 and 5.
constexpr std::uint64_t kBytesPerToken = 5;
/// How many of the next draws are encoded together, for each thread.
constexpr std::uint64_t kDrawsPerThread = 64;
/// Bounds for a source in which long rows are rare, so that nearly any row is likely.
constexpr std::size_t kMaxBudgets = 64;
constexpr std::uint64_t kMaxLikelyDraws = 1 << 22;

/// Tests lower it, so that a small source is read again.
std::size_t holding_budget() {
  const std::string size = environment_variable("TOKENMILL_CALIBRATION_HELD");
  return size.empty() ? std::size_t{4} << 20 : parse_bytes(size);
}

}  // namespace

TextDocuments::TextDocuments(const TextSource& source, const FramedEncoder& encoder,
                             const Selection& selection, const Poll& poll)
    : source_(source), encoder_(encoder), selection_(selection), poll_(poll), budget_(holding_budget()) {
  std::uint64_t total_bytes = 0;
  for (const Input& input : source.inputs) total_bytes += input.bytes;
  const bool may_choose = source.can_be_read_twice();
  std::optional<std::vector<std::uint64_t>> likely;
  std::uint64_t row = 0;
  const auto take = [&](const TextSource::Row& text) {
    rows_that_look_long_ += text.text.size() / kBytesPerToken > selection.length ? 1 : 0;
    if (!likely && may_choose && held_bytes() > budget_) {
      const double rows = static_cast<double>(row) * static_cast<double>(total_bytes) /
                          static_cast<double>(std::max<std::uint64_t>(text.progress, 1));
      likely =
          likely_rows(PythonRandom(selection.seed), static_cast<std::uint64_t>(rows), expected_draws(row));
    }
    if (!likely || (held_bytes() < kMaxBudgets * budget_ && std::ranges::binary_search(*likely, row)))
      hold(row, text);
    ++row;
  };
  pass_ = source.read(0, take, poll);
}

/// A draw is the top bits of an output, so the count of rows matters only by its width in bits, and a rough
/// count mostly gives the right rows.
std::vector<std::uint64_t> TextDocuments::likely_rows(PythonRandom random, std::uint64_t total_rows,
                                                      std::uint64_t draws) const {
  const auto width = static_cast<unsigned>(std::bit_width(total_rows | 1));
  // Up to half of the outputs are past the last row.
  std::vector<std::uint64_t> rows(2 * std::min({draws, 2 * total_rows, kMaxLikelyDraws}));
  for (std::uint64_t& row : rows) row = random.bits(width);
  std::ranges::sort(rows);
  return rows;
}

std::uint64_t TextDocuments::expected_draws(std::uint64_t rows_seen) const {
  // One more for each window's start.
  return (selection_.windows + 16) * (rows_seen / (rows_that_look_long_ + 1) + 2);
}

void TextDocuments::hold(std::uint64_t row, const TextSource::Row& text) {
  held_.push_back({row, text.origin, text_.size(), text.text.size()});
  text_.append(text.text);
}

const TextDocuments::Held* TextDocuments::find_held(std::uint64_t row) const {
  const Held* found = std::ranges::lower_bound(held_, row, {}, &Held::row);
  return found != held_.end() && found->row == row ? found : nullptr;
}

void TextDocuments::encode(std::span<const Held> rows) {
  std::vector<std::pair<const Held*, Known*>> tasks;
  for (const Held& held : rows) {
    const auto [known, is_new] = known_.try_emplace(held.row);
    if (is_new) tasks.emplace_back(&held, &known->second);
  }
  poll_();
  parallel_for(tasks.size(), source_.threads, [&](std::size_t task) {
    const auto [held, known] = tasks[task];
    Scratch<TokenId> ids;
    encoder_.encode(text_.view().substr(held->begin, held->size), *ids);
    *known = {ids->size(), held->origin, {}};
    if (ids->size() > selection_.length) known->ids.assign(ids->begin(), ids->end());
  });
}

void TextDocuments::read_again(FunctionRef<bool(std::uint64_t)> wanted) {
  const auto let_go = [&] {
    text_.clear();
    held_.clear();
  };
  let_go();
  std::uint64_t row = 0;
  const auto take = [&](const TextSource::Row& text) {
    if (wanted(row) && !known_.contains(row)) hold(row, text);
    ++row;
    if (held_bytes() <= budget_) return;
    encode(held_.span());
    let_go();
  };
  const TextSource::Pass pass = source_.read(0, take, poll_);
  if (!std::ranges::equal(pass.sources, pass_.sources, {}, &Source::digest, &Source::digest))
    throw DataError(source_.name(), 0, "the data changed while it was being read",
                    "Try again once it is complete.");
  ++later_passes_;
}

std::uint64_t TextDocuments::length(std::uint64_t row, const PythonRandom& ahead) {
  if (const auto known = known_.find(row); known != known_.end()) return known->second.length;
  if (find_held(row) == nullptr) {
    const auto likely =
        likely_rows(ahead, size(), expected_draws(size()) << std::min(2 * later_passes_, 16U));
    read_again(
        [&](std::uint64_t other) { return other == row || std::ranges::binary_search(likely, other); });
  }
  // Draws for the windows' starts come between those for rows, but only skip some of them.
  PythonRandom random = ahead;
  std::vector<Held> next;
  const std::uint64_t count = std::min(kDrawsPerThread * source_.threads, 4 * selection_.windows);
  for (std::uint64_t i = 0; i < count; ++i) {
    if (const Held* held = find_held(i == 0 ? row : random.below(size()))) next.push_back(*held);
  }
  encode(next);
  return known_.at(row).length;
}

std::uint64_t TextDocuments::longest() {
  encode(held_.span());
  if (known_.size() < size()) {
    read_again([](std::uint64_t) { return true; });
    encode(held_.span());
  }
  const auto rank = [](const auto& entry) { return std::pair(entry.second.length, ~entry.first); };
  return std::ranges::max_element(known_, {}, rank)->first;
}

Origin TextDocuments::origin(std::uint64_t row) const {
  const std::uint64_t entry = known_.at(row).origin;
  return {source_.inputs[entry >> kOriginLineBits].name, entry & ((std::uint64_t{1} << kOriginLineBits) - 1)};
}

Json TextDocuments::append(std::uint64_t row, std::uint64_t start, Buffer<TokenId>& ids) const {
  const Known& known = known_.at(row);
  ids.append(std::span(known.ids).subspan(start, selection_.length));
  return Json::object({{"source", known.origin >> kOriginLineBits}, {"line", origin(row).line}});
}

}  // namespace tokenmill::calibration
