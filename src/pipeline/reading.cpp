#include "pipeline/reading.h"

#include <array>
#include <bit>

#include "base/file.h"
#include "encoders/id_encoder.h"
#include "pipeline/first_record.h"
#include "records/filled_fields.h"
#include "records/formats.h"

namespace tokenmill {
namespace {

/// Whether a Parquet file's footer, which names its columns, has the text.
bool footer_mentions(const std::string& path, std::string_view name) {
  const File file = File::open(path);
  std::array<char, 4> size{};
  if (file.size() < 8) return false;
  file.read_at(size, file.size() - 8);
  // The schema comes first.
  const std::uint64_t bytes = std::min<std::uint64_t>(std::bit_cast<std::uint32_t>(size), file.size() - 8);
  std::string start(std::min<std::uint64_t>(bytes, 1 << 20), '\0');
  file.read_at(start, file.size() - 8 - bytes);
  return start.find(name) != start.npos;
}

/// Spares text builds a look that would take long: a download, or the import of pyarrow.
bool is_worth_a_look(const Input& input, InputFormat format, const Field& ids) {
  using enum InputFormat;
  if (input.is_remote()) return false;
  if (format == automatic) format = format_by_name(input.name);
  if (format == parquet) return footer_mentions(input.path(), ids.name);
  return format != text && format != lines && format != paragraphs && format != fasta;
}

/// Each chunk costs two turns, which many threads would queue for. But each thread should get many chunks, so
/// that all end together.
std::size_t chunk_bytes_for(const BuildJob& job, const MemoryPlan& plan) {
  constexpr std::uint64_t kMinBytes = 64 << 10;
  constexpr std::uint64_t kChunksPerThread = 32;
  const std::uint64_t usual = ReadOptions{}.chunk_bytes;
  std::uint64_t bytes = 0;
  for (const Input& input : job.inputs.inputs) {
    if (input.kind != Input::Kind::file) return usual;
    bytes += input.bytes_before(input.bytes);
  }
  return std::clamp(bytes / plan.threads / kChunksPerThread, kMinBytes,
                    job.options.memory ? usual : 4 * usual);
}

}  // namespace

ReadOptions read_options_of(const BuildJob& job, const MemoryPlan& plan) {
  const BuildOptions& options = job.options;
  return {with_fallbacks(job.encoder.schema().fields, options.field, options.fallback_fields),
          format_named(options.input_format),
          options.separator,
          options.bad_records == BadRecords::skip,
          options.replace_invalid,
          job.chunk_bytes != 0 ? job.chunk_bytes : chunk_bytes_for(job, plan),
          plan.large_chunk_bytes,
          plan.max_record_bytes,
          plan.max_window_bytes,
          options.input_tokenizer,
          job.open_table,
          options.encoding,
          options.csv_header_line,
          options.skip_initial_space,
          plan.ahead_bytes,
          plan.max_page_bytes};
}

void detect_ids(BuildOptions& options, const InputList& inputs, const TableOpener& open_table) try {
  const IdDetector detector(options);
  if (detector.fields().empty() || inputs.inputs.empty()) return;
  const Input& first = inputs.inputs[0];
  ReadOptions reading{};
  reading.fields = detector.fields();
  // In a file, a line such as [1] may be a bad record among texts.
  reading.fields[0].takes_bare_list = first.preview != nullptr || detector.is_sure();
  reading.format = format_named(options.input_format);
  reading.separator = options.separator;
  reading.chunk_bytes = 16 << 10;
  reading.max_record_bytes = 16 << 20;
  reading.open_table = open_table;
  reading.encoding = options.encoding;
  reading.header_line = options.csv_header_line;
  const bool can_look = first.kind == Input::Kind::file &&
                        (detector.is_sure() || is_worth_a_look(first, reading.format, reading.fields[0]));
  if (!first.preview && !can_look) return;
  take_first_record(first.preview ? *first.preview : first, reading,
                    [&](std::span<const Value> values) { detector.apply(values); });
} catch (const DataError&) {
  return;  // The build meets the same fault, and reports or skips it.
}

}  // namespace tokenmill
