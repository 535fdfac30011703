#include "records/formats.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/printable.h"
#include "base/text.h"
#include "records/compression.h"
#include "records/dataset_reader.h"
#include "records/filled_fields.h"
#include "records/framed_reader.h"
#include "records/lent_readers.h"
#include "records/row_reader.h"
#include "records/transcoding.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

struct KnownFormat {
  InputFormat format;
  std::string_view name;
  std::string_view extensions;
};

constexpr std::array<KnownFormat, 11> kFormats{{
    {InputFormat::jsonl, "jsonl", ".jsonl .ndjson .jl .jsonlines "},
    {InputFormat::json, "json", ".json "},
    {InputFormat::text, "text", ".txt .text .md .rst .raw .tokens "},
    {InputFormat::lines, "lines", ""},
    {InputFormat::paragraphs, "paragraphs", ""},
    {InputFormat::csv, "csv", ".csv "},
    {InputFormat::tsv, "tsv", ".tsv .tab "},
    {InputFormat::tsv_unquoted, "tsv-unquoted", ""},
    {InputFormat::fasta, "fasta", ".fasta .fa .faa .fna .fas .a2m .a3m "},
    {InputFormat::parquet, "parquet", ".parquet .pq "},
    {InputFormat::arrow, "arrow", ".arrow .arrows .feather .ipc "},
}};

constexpr std::size_t kSniffBytes = 512;

bool is_columnar(InputFormat format) {
  return format == InputFormat::parquet || format == InputFormat::arrow;
}

InputFormat columnar_format_of(std::string_view head) {
  if (head.starts_with("PAR1\x15")) return InputFormat::parquet;
  if (head.starts_with("ARROW1\0\0"sv) || head.starts_with("\xFF\xFF\xFF\xFF")) return InputFormat::arrow;
  return InputFormat::automatic;
}

void refuse_archives(std::string_view head) {
  const char* kind = head.starts_with("PK\3\4")             ? "a zip archive or a workbook"
                     : head.starts_with("7z\xBC\xAF")       ? "a 7z archive"
                     : head.starts_with("\x04\x22\x4D\x18") ? "compressed with LZ4"
                     : head.size() > 265 && head.substr(257, 5) == "ustar" && head[99] == '\0'
                         ? "a tar archive"
                         : nullptr;
  if (kind != nullptr)
    throw BadRecord("unreadable_file", std::string("the file is ") + kind, "Unpack or export it first");
}

/// UTF-16 without a mark is valid UTF-8 too, and would be read as text with a zero after each letter.
void refuse_zero_bytes(std::string_view head) {
  const auto zeros = static_cast<std::size_t>(std::ranges::count(head, '\0'));
  if (zeros < 2 || 4 * zeros <= head.size()) return;
  throw BadRecord("unreadable_file", "the file has too many zero bytes to be UTF-8 text",
                  "Name its encoding, as in --encoding utf-16le");
}

/// What a failed download leaves under the name of the data.
void refuse_stand_ins(std::string_view head, std::string_view name, bool was_compressed) {
  if (head.starts_with("version https://git-lfs.github.com/spec/v1") && head.find("oid sha256:") != head.npos)
    throw BadRecord("unreadable_file", "the file is a Git LFS pointer, and not the data",
                    "Run `git lfs pull`");
  const InputFormat format = format_by_name(name);
  const bool is_named_as_archive = compression_by_name(name) != Compression::none && !was_compressed;
  const std::string start = ascii_lower(trim(head).substr(0, 16));
  if ((is_named_as_archive || (format != InputFormat::automatic && format != InputFormat::text)) &&
      (start.starts_with("<!doctype html") || start.starts_with("<html") || start.starts_with("<?xml"))) {
    throw BadRecord("unreadable_file",
                    "the file is a web page, such as a server's error, and not what its name says",
                    "Download it again");
  }
}

InputFormat text_format_of(std::string_view head) {
  if (head.find('\0') != head.npos) {
    throw BadRecord("unreadable_file", "the file is not text, and of no format that tokenmill reads",
                    "If it is one, name it with --input-format, or its encoding as in --encoding utf-16le");
  }
  head = trim(head);
  if (head.empty()) return InputFormat::text;
  const std::string_view after = trim(head.substr(1));
  if (head[0] == '{' && (after.starts_with('"') || after.starts_with('}'))) return InputFormat::json;
  if (head[0] == '[' && (after.starts_with('{') || after.starts_with('"'))) return InputFormat::json;
  if (head[0] == '>' && head.find('\n') != head.npos) {
    const std::string_view below = head.substr(head.find('\n') + 1);
    const std::string_view line = trim(below.substr(0, below.find('\n')));
    if (!line.empty() && line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ*-") == line.npos)
      return InputFormat::fasta;
  }
  return InputFormat::text;
}

TextFormat prepare_text(InputStream& stream, InputFormat format, const ReadOptions& options) {
  refuse_archives(stream.peek(kSniffBytes));
  stream = as_utf8(std::move(stream), options.encoding);
  if (format != InputFormat::automatic && options.encoding.empty() &&
      options.separator.find('\0') == std::string::npos)
    refuse_zero_bytes(stream.peek(kSniffBytes).substr(0, kSniffBytes));
  if (format == InputFormat::automatic) {
    format = options.separator.empty() ? text_format_of(stream.peek(kSniffBytes).substr(0, kSniffBytes))
                                       : InputFormat::text;
  }
  const bool plain =
      format == InputFormat::text || format == InputFormat::lines || format == InputFormat::paragraphs;
  stream = with_line_feeds(std::move(stream), plain && options.separator.find('\r') == std::string::npos);
  if (plain) return plain_format(format, options);
  if (format == InputFormat::fasta) return fasta_format(options);
  if (format == InputFormat::json || format == InputFormat::jsonl)
    return json_format(stream, format, options);
  return table_format(stream, format, options);
}

/// Reads an archive's member, and keeps the archive's own stream alive.
class Unzipped final : public ByteStream {
 public:
  Unzipped(InputStream archive, std::unique_ptr<ByteStream> member)
      : archive_(std::move(archive)), member_(std::move(member)) {}

  std::size_t read(std::span<char> into) override { return member_->read(into); }

 private:
  InputStream archive_;
  std::unique_ptr<ByteStream> member_;
};

std::unique_ptr<RecordReader> open_file(const Input& input, const ReadOptions& options, ReadControl& control,
                                        const Position* resume) {
  auto owned = std::make_unique<FileStream>(input, control, resume);
  FileStream& file = *owned;
  InputStream stream(std::move(owned));
  // Two layers are what a browser makes of a .gz file that the server compressed again.
  int layers = 0;
  std::string name = input.name;
  if (stream.peek(kSniffBytes).starts_with("PK\3\4") && compression_by_name(name) == Compression::zip &&
      input.kind == Input::Kind::file && lent_readers().open_zip) {
    try {
      ZipMember member = lent_readers().open_zip(input.path());
      file.leave_to_another_reader();
      if (format_by_name(member.name) != InputFormat::automatic) name = member.name;
      stream = InputStream(std::make_unique<Unzipped>(std::move(stream), std::move(member.bytes)));
      ++layers;
    } catch (const BadRecord& fault) {
      return read_frames(std::move(stream), file, {nullptr, nullptr, 0, fault}, options, control, resume);
    }
  }
  for (Compression found{};
       layers < 2 && (found = compression_of(stream.peek(kSniffBytes))) != Compression::none; ++layers) {
    stream = InputStream(decompress(std::move(stream), found, options.max_window_bytes));
  }

  InputFormat format = options.format;
  if (format == InputFormat::automatic) format = columnar_format_of(stream.peek(kSniffBytes));
  if (format == InputFormat::automatic) format = format_by_name(name);
  try {
    refuse_stand_ins(stream.peek(kSniffBytes).substr(0, kSniffBytes), input.name, layers != 0);
  } catch (BadRecord& fault) {
    fault.lacks_end = true;
    return read_frames(std::move(stream), file, {nullptr, nullptr, 0, fault}, options, control, resume);
  }
  if (is_columnar(format) && layers == 0 && input.kind == Input::Kind::file) {
    if (!options.open_table) {
      throw DataError(input.name, 0, "Parquet and Arrow files are read through pyarrow",
                      "Use the tokenmill command that pip installs.");
    }
    // A remote file stays open, so that its first block is not fetched again.
    return read_rows(
        input,
        [&, format, opened = input.is_remote() ? file.read_at() : nullptr] {
          return options.open_table(input.path(), format, options);
        },
        options, control, resume);
  }

  TextFormat text;
  try {
    if (is_columnar(format)) {
      throw BadRecord("unreadable_file",
                      "Parquet and Arrow data cannot be read from a pipe or a compressed file",
                      "Unpack it into a file");
    }
    if (layers == 0 && stream.peek(2).size() < 2 && compression_by_name(input.name) != Compression::none) {
      throw BadRecord("cut_off", "the archive is cut off before its header",
                      "Copy or download the file again");
    }
    text = prepare_text(stream, format, options);
  } catch (const BadRecord& fault) {
    text = {nullptr, nullptr, 0, fault};
  }
  return read_frames(std::move(stream), file, std::move(text), options, control, resume);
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
  return known != kFormats.end() ? known->format : InputFormat::automatic;
}

std::unique_ptr<RecordReader> open_reader(const Input& input, const ReadOptions& options,
                                          ReadControl& control, const Position* resume) {
  return with_filled_fields(
      input, options, [&](const ReadOptions& asked) { return open_any(input, asked, control, resume); });
}

}  // namespace tokenmill
