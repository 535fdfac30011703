#include "cli/needs_plugins.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "cli/command.h"
#include "records/detection.h"
#include "records/formats.h"
#include "store/remote/url.h"
#include "tokenizer/loaders/load.h"

namespace tokenmill::cli {
namespace {

/// Looking into more files could take longer than starting Python.
constexpr std::size_t kMaxInputsLookedAt = 256;

bool may_need_reader(const std::string& input) {
  const std::filesystem::file_status status = std::filesystem::status(input);
  if (input == "-" || is_fifo(status)) return false;
  // Folders and globs would have to be listed twice.
  if (!is_regular_file(status)) return true;
  std::array<char, 16> head{};
  const std::size_t size = File::open(input).read_at(head, 0);
  return is_columnar(columnar_format_of({head.data(), size})) || is_columnar(format_by_name(input)) ||
         compression_by_name(input) == Compression::zip;
}

/// Parses with setters of its own, so that the command's stay unused.
bool flags_need_plugins(std::vector<Flag> flags, std::span<const std::string> arguments) {
  bool is_plain_text = true;
  std::vector<std::string> inputs;
  std::vector<std::string> tokenizers;
  std::string revision;
  for (Flag& flag : flags) {
    flag.set = [&](const std::string& value) {
      if (is_url(value)) is_plain_text = false;
      if (flag.names == "input") inputs.push_back(value);
      if (flag.names == "-t,--tokenizer") tokenizers.push_back(value);
      if (flag.names == "--revision") revision = value;
      if (flag.names == "--as") is_plain_text &= value == "text";
      if (flag.names == "--input-format") is_plain_text &= !is_columnar(format_named(value));
      // The hidden flags are those of the other kinds of data.
      if (flag.names == "--input-tokenizer" || (flag.rules & Flag::hidden) != 0) is_plain_text = false;
    };
  }
  if (!parse_flags(flags, arguments, nullptr)) return false;
  const auto needs_hub = [&](const std::string& name) { return may_download(name, revision); };
  return !is_plain_text || inputs.size() > kMaxInputsLookedAt ||
         std::ranges::any_of(inputs, may_need_reader) || std::ranges::any_of(tokenizers, needs_hub);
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
