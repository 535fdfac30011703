#include "records/shards.h"

#include "base/printable.h"
#include "records/compression.h"
#include "records/formats.h"
#include "records/polling_control.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// A place among the inputs.
struct Boundary {
  std::size_t input = 0;
  std::uint64_t offset = 0;
};

/// Any input is read right in slices, but these would gain nothing: each shard would unpack all before its
/// own.
bool is_worth_cutting(const Input& input, std::uint64_t share) {
  constexpr std::uint64_t kToleratedImbalance = 8;
  if (input.extent() <= share / kToleratedImbalance) return false;
  return input.kind != Input::Kind::file || (compression_by_name(input.name) == Compression::none &&
                                             format_by_name(input.name) != InputFormat::arrow);
}

Boundary start_of_shard(std::span<const Input> inputs, std::uint64_t total, std::uint32_t index,
                        std::uint32_t count) {
  if (index == 0) return {};
  std::uint64_t offset = in_proportion(total, index, count);
  for (std::size_t i = 0; i < inputs.size(); offset -= inputs[i++].extent()) {
    if (offset >= inputs[i].extent()) continue;
    if (is_worth_cutting(inputs[i], total / count)) return {i, offset};
    return {2 * offset < inputs[i].extent() ? i : i + 1};
  }
  return {inputs.size()};
}

}  // namespace

InputList share_of(const InputList& all, std::uint32_t index, std::uint32_t count) {
  std::uint64_t total = 0;
  for (const Input& input : all.inputs) {
    if (!input.can_be_read_twice() && !input.rows) {
      throw std::invalid_argument(
          printable(input.name) +
          " cannot be shared among shards, since its size is unknown; write it to a file first");
    }
    total += input.extent();
  }
  const Boundary first = start_of_shard(all.inputs, total, index, count);
  const Boundary last = start_of_shard(all.inputs, total, index + 1, count);
  InputList share;
  if (index == 0) share.ignored_files = all.ignored_files;
  for (std::size_t i = first.input; i < last.input + (last.offset != 0 ? 1 : 0); ++i) {
    Input input = all.inputs[i];
    const Slice slice{i == first.input ? first.offset : 0, i == last.input ? last.offset : input.extent()};
    if (slice.end - slice.begin != input.extent()) input.slice = slice;
    if (!input.slice || slice.begin != slice.end) share.inputs.push_back(std::move(input));
  }
  return share;
}

void rethrow_with_true_line(const Input& slice, const ReadOptions& options,
                            const std::function<void()>& poll) try {
  throw;
} catch (const DataError& error) {
  if (error.file() != slice.name || error.line() == 0) throw;
  PollingControl control(poll);
  const std::uint64_t before = open_reader(slice, options, control)->count_lines_before();
  const std::size_t place_size = std::string_view(DataError(error.file(), error.line(), "").what()).size();
  throw DataError(error.file(), error.line() + before, std::string(error.what()).substr(place_size));
}

}  // namespace tokenmill
