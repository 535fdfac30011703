#include "export/formats/foundry_turns.h"

#include <fmt/format.h>

#include <charconv>
#include <span>
#include <string_view>

#include "tokenmill/error.h"

namespace tokenmill::exporting {
namespace {

/// Valid until the thread's next call of masked_row().
struct MaskedRow {
  std::span<const std::int32_t> ids;
  /// Ends with the last trained token.
  std::string_view mask;

  std::int32_t last_trained() const { return ids[mask.size() - 1]; }
};

MaskedRow masked_row(const Split& split, const RowSpan& row, std::size_t labels) {
  thread_local Bytes ids;
  thread_local Bytes mask;
  ids.clear();
  mask.clear();
  append_ids(split, {&row, 1}, Dtype::int32, ids);
  append_mask(split, row, labels, mask);
  const std::size_t last = mask.view().rfind('\1');
  if (last == std::string_view::npos) {
    throw Error(split.describe(row.row) + " has no trained token, and llm-foundry needs one",
                "Export it with ‹--to datasets›.");
  }
  return {{reinterpret_cast<const std::int32_t*>(ids.data()), row.size}, mask.view().substr(0, last + 1)};
}

void append_list(std::string_view before, std::span<const std::int32_t> ids, Bytes& out) {
  constexpr std::size_t kMaxChars = 11;
  out.append(before);
  char* end = out.prepare(ids.size() * kMaxChars + 2);
  *end++ = '[';
  for (const std::int32_t id : ids) {
    end = std::to_chars(end, end + kMaxChars, id).ptr;
    *end++ = ',';
  }
  if (!ids.empty()) --end;
  *end++ = ']';
  out.commit(end);
}

}  // namespace

FoundryTurns::FoundryTurns(const Split& split, std::size_t labels)
    : labels_(labels),
      end_id_(masked_row(split, split.take({0, 1}, 1).row_spans[0], labels).last_trained()) {}

void FoundryTurns::append(const Split& split, const RowSpan& row, Bytes& out) const {
  const MaskedRow masked = masked_row(split, row, labels_);
  if (masked.last_trained() != end_id_) {
    throw Error(fmt::format("the last answer in {} ends with the id {}, and the first row's with {}",
                            split.describe(row.row), masked.last_trained(), end_id_),
                "llm-foundry would add an EOS to some rows, and train it. Build without cutting answers, or "
                "export with ‹--to datasets›.");
  }
  const auto& [ids, mask] = masked;
  for (std::size_t begin = 0, end = 0; begin < mask.size(); begin = end) {
    const std::size_t response = mask.find('\1', begin);
    end = std::min(mask.find('\0', response), mask.size());
    append_list(begin == 0 ? R"([{"input_ids":)" : R"(},{"input_ids":)", ids.subspan(begin, response - begin),
                out);
    append_list(R"(,"labels":)", ids.subspan(response, end - response), out);
  }
  // No loss depends on what follows the last response, and llm-foundry has no place for it.
  if (mask.size() < ids.size()) append_list(R"(,"suffix":)", ids.subspan(mask.size()), out);
  out.append(std::string_view("}]"));
}

}  // namespace tokenmill::exporting
