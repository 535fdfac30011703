#include "calibration/draws.h"

#include <fmt/format.h>

#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

constexpr std::uint64_t kDrawsPerPoll = 1 << 16;

void require_long_document(Documents& documents, const Selection& selection, const PythonRandom& ahead) {
  const std::uint64_t row = documents.longest();
  const std::uint64_t length = documents.length(row, ahead);
  if (length > selection.length) return;
  const Origin origin = documents.origin(row);
  throw DataError(
      origin.file, origin.line,
      fmt::format("a window needs a document of more than {}, but this, the longest of {}, has {}",
                  count_of(selection.length, "token"), with_commas(documents.size()), with_commas(length)),
      "Ask for a smaller length, or sample from the stream of all documents.");
}

[[noreturn]] void refuse_exact_length(const Origin& origin, const Selection& selection) {
  throw DataError(origin.file, origin.line,
                  "this document was drawn and has exactly " + count_of(selection.length, "token") +
                      ", on which GPTQ's own code fails",
                  "Without the strict option, another one is drawn.");
}

}  // namespace

Json draw_from_documents(Documents& documents, const Selection& selection, Buffer<TokenId>& ids,
                         const Poll& poll) {
  PythonRandom random(selection.seed);
  Json::Array origins;
  for (std::uint64_t draws = 0; origins.size() < selection.windows; ++draws) {
    if (draws % kDrawsPerPoll == 0) poll();
    // By now most rows have been seen, so it costs little more to see them all.
    if (draws == documents.size() && origins.empty()) require_long_document(documents, selection, random);
    const std::uint64_t row = random.below(documents.size());
    const std::uint64_t length = documents.length(row, random);
    if (length == selection.length && selection.strict) refuse_exact_length(documents.origin(row), selection);
    if (length <= selection.length) continue;
    const std::uint64_t start = random.below(length - selection.length);
    Json& origin = origins.emplace_back(documents.append(row, start, ids));
    origin.set("row", row);
    origin.set("start", start);
  }
  return origins;
}

std::vector<std::uint64_t> draw_starts(std::uint64_t tokens, const Selection& selection,
                                       const std::string& source) {
  if (tokens <= selection.length) {
    throw DataError(
        source, 0,
        fmt::format("the stream has {}, but a window of {} needs at least {}", count_of(tokens, "token"),
                    with_commas(selection.length), with_commas(selection.length + 1)),
        "Ask for a smaller length, or give more text.");
  }
  PythonRandom random(selection.seed);
  std::vector<std::uint64_t> starts(selection.windows);
  for (std::uint64_t& start : starts) start = random.below(tokens - selection.length);
  return starts;
}

}  // namespace tokenmill::calibration
