#include "records/formats.h"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/printable.h"
#include "base/text.h"
#include "records/compression.h"
#include "records/dataset_reader.h"
#include "records/detection.h"
#include "records/filled_fields.h"
#include "records/framed_reader.h"
#include "records/parquet/flat_rows.h"
#include "records/row_reader.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

struct KnownFormat {
  InputFormat format;
  std::string_view name;
  /// Each is followed by a space.
  std::string_view extensions;
};

constexpr KnownFormat kFormats[] = {
    {InputFormat::jsonl, "jsonl", ".jsonl .ndjson .jl .jsonlines "},
    {InputFormat::json, "json", ".json "},
    {InputFormat::jsonl_strict, "jsonl-strict", ""},
    {InputFormat::json_array, "json-array", ""},
    {InputFormat::json_indented, "json-indented", ""},
    {InputFormat::text, "text", ".txt .text .md .rst .raw .tokens "},
    {InputFormat::lines, "lines", ""},
    {InputFormat::paragraphs, "paragraphs", ""},
    {InputFormat::csv, "csv", ".csv "},
    {InputFormat::tsv, "tsv", ".tsv .tab "},
    {InputFormat::tsv_quoted, "tsv-quoted", ""},
    {InputFormat::tsv_unquoted, "tsv-unquoted", ""},
    {InputFormat::fasta, "fasta", ".fasta .fa .faa .fna .fas .a2m .a3m "},
    {InputFormat::parquet, "parquet", ".parquet .pq "},
    {InputFormat::arrow, "arrow", ".arrow .arrows .feather .ipc "},
};

TextFormat text_format(InputStream& stream, const DetectedFormat& detected, const ReadOptions& options) {
  switch (detected.format) {
    case InputFormat::jsonl_strict:
    case InputFormat::json_array:
    case InputFormat::json_indented:
      return json_format(stream, detected.format, options);
    case InputFormat::csv:
    case InputFormat::tsv:
      return table_format(stream, *detected.table, options);
    case InputFormat::fasta:
      return fasta_format(options);
    default:
      return plain_format(detected.format, options);
  }
}

std::unique_ptr<RowStream> open_table(const Input& input, InputFormat format, const ReadOptions& options,
                                      ReadControl& control) {
  if (format == InputFormat::parquet && !input.is_remote()) {
    if (auto rows = parquet::open_flat_rows(input, options, control)) return rows;
  }
  if (options.open_table) return options.open_table(input.path(), format, options);
  throw DataError(input.name, 0, "this Parquet or Arrow file can be read only through pyarrow",
                  "Use the tokenmill command that pip installs.");
}

std::unique_ptr<RecordReader> open_file(const Input& input, const ReadOptions& options, ReadControl& control,
                                        const Position* resume) {
  auto owned = std::make_unique<FileStream>(input, control, resume);
  FileStream& file = *owned;
  InputStream stream(std::move(owned));
  DetectedFormat detected;
  TextFormat text;
  try {
    detected = detect_format(stream, file, options);
    if (!is_columnar(detected.format)) text = text_format(stream, detected, options);
    text.description = describe(detected, options);
  } catch (const BadRecord& fault) {
    text = {nullptr, nullptr, 0, fault};
  }
  if (!is_columnar(detected.format))
    return read_frames(std::move(stream), file, std::move(text), options, control, resume);

  // A remote file stays open, so that its first block is not fetched again.
  return read_rows(
      input,
      [&, format = detected.format, opened = input.is_remote() ? file.read_at() : nullptr] {
        return open_table(input, format, options, control);
      },
      options, control, resume, std::move(text.description));
}

std::unique_ptr<RecordReader> open_any(const Input& input, const ReadOptions& options, ReadControl& control,
                                       const Position* resume) {
  if (input.kind == Input::Kind::rows) {
    return read_rows(input, [&] { return input.open_rows(options, control); }, options, control, resume);
  }
  if (input.kind == Input::Kind::dataset || input.kind == Input::Kind::pair) {
    return read_dataset(input, options, control, resume);
  }
  return open_file(input, options, control, resume);
}

}  // namespace

InputFormat format_named(std::string_view name) {
  if (name.empty()) return InputFormat::automatic;
  std::vector<std::string> names;
  for (const KnownFormat& known : kFormats) {
    if (known.name == name) return known.format;
    names.emplace_back(known.name);
  }
  throw std::invalid_argument("unknown input format " + quote(name) + "; the formats are " +
                              quote_list(names));
}

InputFormat format_by_name(std::string_view path) {
  path = without_compression(path);
  const std::size_t dot = path.rfind('.');
  if (dot == path.npos) return InputFormat::automatic;
  const std::string extension = ascii_lower(path.substr(dot)) + " ";
  const auto* known = std::ranges::find_if(kFormats, [&](const KnownFormat& format) {
    return format.extensions.find(extension) != std::string_view::npos;
  });
  return known != std::end(kFormats) ? known->format : InputFormat::automatic;
}

std::string_view name_of(InputFormat format) {
  return std::ranges::find(kFormats, format, &KnownFormat::format)->name;
}

std::unique_ptr<RecordReader> open_reader(const Input& input, const ReadOptions& options,
                                          ReadControl& control, const Position* resume) {
  return with_filled_fields(
      input, options, [&](const ReadOptions& asked) { return open_any(input, asked, control, resume); });
}

}  // namespace tokenmill
