#include "cli/needs_plugins.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "cli/command.h"
#include "encoders/id_encoder.h"
#include "records/detection.h"
#include "records/formats.h"
#include "records/parquet/flat_rows.h"
#include "records/polling_control.h"
#include "store/remote/url.h"
#include "tokenizer/loaders/load.h"

namespace tokenmill::cli {
namespace {

/// Looking into more files could take longer than starting Python.
constexpr std::size_t kMaxInputsLookedAt = 256;
/// The same holds for the footers of more Parquet than this.
constexpr std::uint64_t kMaxParquetBytes = std::uint64_t{2} << 30;

/// Whether the engine's own reader takes the file, both to look for ids and to read the column "text".
bool is_flat_parquet(const Input& input) {
  BuildOptions defaults;
  PollingControl control([] {});
  return std::ranges::all_of(std::array{std::vector<Field>{{"text"}}, IdDetector(defaults).fields()},
                             [&](const std::vector<Field>& fields) {
                               ReadOptions options{};
                               options.fields = fields;
                               return parquet::open_flat_rows(input, options, control) != nullptr;
                             });
}

bool may_need_reader(const std::string& input, std::uint64_t max_parquet_bytes) {
  const std::filesystem::file_status status = std::filesystem::status(input);
  if (input == "-" || is_fifo(status)) return false;
  // Folders and globs would have to be listed twice.
  if (!is_regular_file(status)) return true;
  std::array<char, 16> head{};
  const File file = File::open(input);
  const InputFormat format = columnar_format_of({head.data(), file.read_at(head, 0)});
  if (format == InputFormat::parquet && file.size() <= max_parquet_bytes)
    return !is_flat_parquet({input, Input::Kind::file, file.size()});
  return is_columnar(format) || is_columnar(format_by_name(input)) ||
         compression_by_name(input) == Compression::zip;
}

/// Parses with setters of its own, so that the command's stay unused.
bool flags_need_plugins(std::vector<Flag> flags, std::span<const std::string> arguments) {
  bool is_plain_text = true;
  std::vector<std::string> inputs;
  std::vector<std::string> tokenizers;
  std::string revision;
  std::uint64_t parquet_bytes = kMaxParquetBytes;
  for (Flag& flag : flags) {
    flag.set = [&](const std::string& value) {
      if (is_url(value)) is_plain_text = false;
      if (flag.names == "input") inputs.push_back(value);
      if (flag.names == "-t,--tokenizer") tokenizers.push_back(value);
      if (flag.names == "--revision") revision = value;
      if (flag.names == "--as") is_plain_text &= value == "text";
      if (flag.names == "--input-format") is_plain_text &= !is_columnar(format_named(value));
      if (flag.names == "--field" || flag.names == "--keep" || flag.names == "--memory") parquet_bytes = 0;
      // The hidden flags are those of the other kinds of data.
      if (flag.names == "--input-tokenizer" || (flag.rules & Flag::hidden) != 0) is_plain_text = false;
    };
  }
  if (!parse_flags(flags, arguments, nullptr)) return false;
  // A first input of another format may have ids, whose column would then be read from the Parquet files.
  if (!inputs.empty() && format_by_name(inputs[0]) != InputFormat::parquet) parquet_bytes = 0;
  const auto needs_hub = [&](const std::string& name) { return may_download(name, revision); };
  const auto needs_reader = [&](const std::string& input) {
    return may_need_reader(input, parquet_bytes / inputs.size());
  };
  return !is_plain_text || inputs.size() > kMaxInputsLookedAt || std::ranges::any_of(inputs, needs_reader) ||
         std::ranges::any_of(tokenizers, needs_hub);
}

}  // namespace

bool needs_plugins(std::span<const std::string> arguments) noexcept try {
  if (arguments.empty() || arguments[0] == "--version") return false;
  for (const auto make : {build_command, count_command, encode_command, decode_command}) {
    const std::unique_ptr<Command> command = make();
    if (command->help().name == arguments[0])
      return flags_need_plugins(command->flags(), arguments.subspan(1));
  }
  return true;
} catch (const std::exception&) {
  return true;  // The run itself will report it.
}

}  // namespace tokenmill::cli
