#include "calibration/text_sets.h"

#include <fmt/format.h>

#include "base/text.h"
#include "calibration/text_documents.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {
namespace {

constexpr std::size_t kMaxJoinedBytes = std::size_t{1} << 30;

/// Rows are joined before they are encoded, since a token may span two of them.
TextSource::Pass encode_joined(const TextSource& source, const FramedEncoder& encoder,
                               const Selection& selection, Buffer<TokenId>& ids, const Poll& poll) {
  Buffer<char> text;
  std::string_view before;
  const auto take = [&](const TextSource::Row& row) {
    if (text.size() + before.size() + row.text.size() > kMaxJoinedBytes) {
      throw DataError(source.name(), 0,
                      "a stream is joined in memory, and may have at most " + format_bytes(kMaxJoinedBytes),
                      "Build a dataset and sample from that, or sample documents.");
    }
    text.append(std::exchange(before, selection.join));
    text.append(row.text);
  };
  TextSource::Pass pass = source.read(selection.first_rows, take, poll);
  encoder.encode_long(text.view(), ids, source.threads, poll);
  return pass;
}

Json cut_windows(std::span<const TokenId> stream, const Selection& selection, const std::string& source,
                 Buffer<TokenId>& ids) {
  Json::Array origins;
  for (const std::uint64_t start : draw_starts(stream.size(), selection, source)) {
    ids.append(stream.subspan(start, selection.length));
    origins.push_back(Json::object({{"start", start}}));
  }
  return origins;
}

void fit_evaluation(Buffer<TokenId>& stream, const Selection& selection, const std::string& source) {
  if (stream.size() < selection.length) {
    throw DataError(source, 0,
                    fmt::format("the evaluation stream has {}, too few for one window of {}",
                                count_of(stream.size(), "token"), with_commas(selection.length)),
                    "Ask for a smaller length, or leave it out with ‹--no-evaluation›.");
  }
  if (selection.windows != 0) stream.resize(std::min(stream.size(), selection.windows * selection.length));
}

Json ids_to_json(const std::vector<TokenId>& ids) { return Json::Array(ids.begin(), ids.end()); }

}  // namespace

TokenSet select_from_text(const TextSource& source, const FramedEncoder& encoder, const Selection& selection,
                          const Poll& poll) {
  TokenSet set{.ids = {}, .sources = {}, .description = selection.to_json()};
  set.description.set(
      "special_ids",
      Json::object({{"once_per", selection.method == Method::documents ? "document" : "stream"},
                    {"before", ids_to_json(encoder.added.prefix)},
                    {"after", ids_to_json(encoder.added.suffix)}}));
  TextSource::Pass pass;
  Json origins;
  if (selection.method == Method::documents) {
    TextDocuments documents(source, encoder, selection, poll);
    origins = draw_from_documents(documents, selection, set.ids, poll);
    pass = documents.pass();
  } else {
    Buffer<TokenId> stream;
    pass = encode_joined(source, encoder, selection, stream, poll);
    set.description.set("stream_tokens", stream.size());
    if (selection.method == Method::stream) {
      origins = cut_windows(stream.span(), selection, source.name(), set.ids);
    } else {
      fit_evaluation(stream, selection, source.name());
      set.ids = std::move(stream);
    }
  }
  set.sources = std::move(pass.sources);
  set.description.set("source_rows", pass.rows);
  if (pass.record_counts.bad != 0) set.description.set("skipped", pass.record_counts.to_json().at("dropped"));
  if (!origins.is_null()) set.description.set("origins", std::move(origins));
  return set;
}

}  // namespace tokenmill::calibration
