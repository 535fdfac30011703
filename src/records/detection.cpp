#include "records/detection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/printable.h"
#include "base/text.h"
#include "options/values.h"
#include "records/formats.h"
#include "records/framing.h"
#include "records/lent_readers.h"
#include "records/sound_part.h"
#include "records/transcoding.h"

namespace tokenmill {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kHeadBytes = 512;

std::string_view head_of(InputStream& stream) { return stream.peek(kHeadBytes).substr(0, kHeadBytes); }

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

/// UTF-16 without a byte order mark can be valid UTF-8, and would be read as text with a zero after each
/// letter.
void refuse_zero_bytes(std::string_view head) {
  const auto zeros = static_cast<std::size_t>(std::ranges::count(head, '\0'));
  if (zeros < 2 || 4 * zeros <= head.size()) return;
  throw BadRecord("unreadable_file", "the file has too many zero bytes to be UTF-8 text",
                  "Name its encoding, as in ‹--encoding utf-16le›");
}

/// Refuses a Git LFS pointer or an error page that a failed download has left in place of the data.
void refuse_failed_download(std::string_view head, const Input& input, bool was_compressed,
                            bool is_meant_as_text) try {
  const std::string name = ascii_lower(input.name);
  if (head.size() < kHeadBytes && head.starts_with("version https://git-lfs.github.com/spec/v1") &&
      head.find("oid sha256:") != head.npos)
    throw BadRecord("unreadable_file", "the file is a Git LFS pointer, and not the data",
                    "Run `git lfs pull`");
  if (is_meant_as_text) return;
  const InputFormat format = format_by_name(name);
  const bool is_named_as_archive = compression_by_name(name) != Compression::none && !was_compressed;
  // The whole bodies of the hub's and GitHub's replies for a file that is not there.
  constexpr std::array kReplies{"Entry not found", "Repository not found", "Invalid username or password.",
                                "404: Not Found"};
  if (std::ranges::count(kReplies, trim(head)) != 0)
    throw BadRecord("unreadable_file", "the file is a server's reply: " + quote(trim(head)),
                    "Download it again; if it is meant, pass ‹--input-format text›");
  const bool may_be_login_page = input.is_remote() && is_web_url(input.name) &&
                                 name.find(".htm") == name.npos && !name.ends_with(".xml");
  const std::string start = ascii_lower(trim(head).substr(0, 16));
  if ((is_named_as_archive || may_be_login_page ||
       (format != InputFormat::automatic && format != InputFormat::text)) &&
      (start.starts_with("<!doctype html") || start.starts_with("<html>") || start.starts_with("<html ") ||
       start.starts_with("<?xml"))) {
    throw BadRecord("unreadable_file",
                    "the file is a web page, such as a server's error, and not what its name says",
                    "Download it again");
  }
} catch (BadRecord& fault) {
  fault.lacks_end = true;
  throw;
}

InputFormat text_format_of(std::string_view head) {
  if (head.find('\0') != head.npos) {
    throw BadRecord(
        "unreadable_file", "the file is not text, and of no format that tokenmill reads",
        "If it is one, name it with ‹--input-format›, or its encoding as in ‹--encoding utf-16le›");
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

/// Reads an archive's member, and keeps the archive's own stream alive.
class Unzipped final : public ByteStream {
 public:
  Unzipped(InputStream archive, std::unique_ptr<ByteStream> member)
      : archive_(std::move(archive)), member_(std::move(member)) {}

  std::size_t read(std::span<char> into) override try {
    return member_->read(into);
  } catch (BadRecord& fault) {
    fault.suspect = BadRecord::Start();  // One checksum covers the whole member.
    throw;
  }

 private:
  InputStream archive_;
  std::unique_ptr<ByteStream> member_;
};

/// Puts decompressors on the stream. Returns the name whose extension tells the format: a zip's member has
/// its own.
std::string unpack(InputStream& stream, FileStream& file, const ReadOptions& options,
                   std::vector<Compression>& layers) {
  const Input& input = file.input();
  std::string name = input.name;
  if (head_of(stream).starts_with("PK\3\4") && compression_by_name(name) == Compression::zip &&
      input.kind == Input::Kind::file && lent_readers().open_zip) {
    ZipMember member = lent_readers().open_zip(input.path());
    file.leave_to_another_reader();
    if (format_by_name(member.name) != InputFormat::automatic) name = member.name;
    stream = InputStream(std::make_unique<Unzipped>(std::move(stream), std::move(member.bytes)));
    layers.push_back(Compression::zip);
  }
  // A browser saves two layers if the server has compressed a .gz file again.
  while (layers.size() < 2) {
    const Compression found = compression_of(head_of(stream));
    if (found == Compression::none) break;
    stream = InputStream(decompress(std::move(stream), file, found, options));
    layers.push_back(found);
  }
  if (input.damage) stream = InputStream(sound_part(std::move(stream), *input.damage));
  return name;
}

/// For a file that would be one document only because nothing says otherwise.
InputFormat check_is_document(std::string_view sample, const Field& field, bool is_named_as_text) {
  sample = trim(sample);
  const std::size_t line_end = sample.find_first_of("\r\n");
  if (line_end == sample.npos) return InputFormat::text;
  const auto refuse = [](const std::string& cause, const char* format) {
    throw BadRecord("unreadable_file", cause,
                    fmt::format("Pass ‹--input-format {}›; for one document, ‹--input-format text›", format));
  };
  if (field.holds_residues) {
    if (sample[0] == '>' || (sample[0] == '#' && trim(sample.substr(line_end)).starts_with('>')))
      return InputFormat::fasta;
    refuse("the file is not FASTA, and its lines would be joined into one protein", "lines");
  }
  if (sample.starts_with("{\"") && sample[line_end - 1] == '}' &&
      trim(sample.substr(line_end)).starts_with("{\""))
    refuse("the file is named as text, but looks like JSON Lines", "jsonl");
  const std::string_view first_line = sample.substr(0, line_end);
  const std::string_view below = trim(sample.substr(line_end));
  const std::string_view second_line = below.substr(0, below.find_first_of("\r\n"));
  const bool expects_table = field.is_named_by_user && !is_named_as_text;
  for (const char separator : "\t,;|"sv) {
    const std::vector<std::string> cells = split_at(first_line, separator);
    const auto is_field = [&](const std::string& cell) { return trim(cell, " \"") == field.name; };
    // Prose and code may have the field's name between commas too.
    const auto is_name = [](const std::string& cell) {
      return !cell.starts_with(' ') && cell.find_first_of("(=") == cell.npos;
    };
    const std::size_t count = split_at(second_line, separator).size();
    const bool has_row =
        cells.size() > 1 && std::ranges::all_of(cells, is_name) &&
        (count == cells.size() || (count > cells.size() && second_line.find('"') != second_line.npos));
    if (std::ranges::none_of(cells, is_field) || !(has_row || expects_table)) continue;
    refuse("the file starts like a table with the field " + quote(field.name) +
               ", but would be read as one document",
           has_row && separator == '\t' ? "tsv" : "csv");
  }
  return InputFormat::text;
}

/// Converts the stream to UTF-8 and its line ends to LF, and settles the format of the text.
void detect_text(InputStream& stream, DetectedFormat& detected, const ReadOptions& options) {
  using enum InputFormat;
  InputFormat& format = detected.format;
  refuse_archives(head_of(stream));
  stream = as_utf8(std::move(stream), options.encoding);
  const bool is_named_as_text = format == text;
  if (format == automatic) {
    format = options.separator.empty() ? text_format_of(head_of(stream)) : text;
  } else if (options.encoding.empty() && options.separator.find('\0') == std::string::npos) {
    refuse_zero_bytes(head_of(stream));
  }
  if (format == text && options.format == automatic && options.separator.empty())
    format = check_is_document(stream.peek(std::size_t{64} << 10).substr(0, std::size_t{64} << 10),
                               options.fields[0], is_named_as_text);
  const bool is_plain = format == text || format == lines || format == paragraphs;
  stream = with_line_feeds(std::move(stream), is_plain && options.separator.find('\r') == std::string::npos);
  if (format == json || format == jsonl) format = detect_json_layout(stream, format, options);
  if (format == csv || format == tsv || format == tsv_quoted || format == tsv_unquoted) {
    detected.table = detect_table_header(stream, format, options);
    if (format != csv) format = tsv;
  }
}

}  // namespace

InputFormat columnar_format_of(std::string_view head) {
  if (head.starts_with("PAR1\x15")) return InputFormat::parquet;
  if (head.starts_with("ARROW1\0\0"sv) || head.starts_with("\xFF\xFF\xFF\xFF")) return InputFormat::arrow;
  return InputFormat::automatic;
}

DetectedFormat detect_format(InputStream& stream, FileStream& file, const ReadOptions& options) {
  const Input& input = file.input();
  DetectedFormat detected;
  const std::string name = unpack(stream, file, options, detected.compressions);
  const bool is_compressed = !detected.compressions.empty();
  refuse_failed_download(head_of(stream), input, is_compressed, options.format == InputFormat::text);

  InputFormat& format = detected.format = options.format;
  if (format == InputFormat::automatic) format = columnar_format_of(head_of(stream));
  if (format == InputFormat::automatic) format = format_by_name(name);
  if (is_columnar(format)) {
    if (!is_compressed && input.kind == Input::Kind::file) return detected;
    throw BadRecord("unreadable_file",
                    "Parquet and Arrow data cannot be read from a pipe or a compressed file",
                    "Unpack it into a file");
  }
  if (!is_compressed && head_of(stream).size() < 2 && compression_by_name(input.name) != Compression::none)
    throw BadRecord("cut_off", "the archive is cut off before its header", "Copy or download the file again");
  if (name.ends_with(".snappy") || name.ends_with(".deflate"))
    throw BadRecord("unreadable_file", "the file's compression is not one that tokenmill reads",
                    "Write it with gzip or zstd");
  detect_text(stream, detected, options);
  return detected;
}

std::string describe(const DetectedFormat& detected, const ReadOptions& options) {
  std::string text(
      name_of(detected.format == InputFormat::jsonl_strict ? InputFormat::jsonl : detected.format));
  for (const Compression compression : detected.compressions) text.append(", ").append(name_of(compression));
  if (const std::optional<TableHeader>& table = detected.table) {
    const auto& [separator, quoted, spaced] = table->dialect;
    text += separator == '\n' ? ", one column"
                              : ", separator " + quote(std::string{separator} + (spaced ? " " : ""));
    text += fmt::format(", {}, header on line {}", quoted ? "quoted" : "unquoted", table->line);
  } else if (detected.format == InputFormat::text && !options.separator.empty()) {
    text += ", separator " + quote(options.separator);
  }
  return text;
}

}  // namespace tokenmill
