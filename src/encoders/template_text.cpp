#include "encoders/template_text.h"

#include <algorithm>
#include <memory>
#include <ranges>

#include "base/scratch.h"
#include "base/text.h"
#include "encoders/encoder.h"
#include "encoders/prompt/prompt_format.h"
#include "options/values.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// Stands for each message's text. It has only small letters, which any tokenizer gives back.
constexpr std::string_view kProbeText = "zqxjkv";
constexpr std::string_view kProbeTools =
    R"([{"type": "function", "function": {"name": "zqxjkv", "description": "zqxjkv",
         "parameters": {"type": "object", "properties": {}}}}])";
/// A prompt's shorter literals, such as " is ", would also be found in the records' own text.
constexpr std::size_t kMinPromptPiece = 8;

/// What the template writes before, between and after the messages, of which each letter is one. Nothing if
/// it does not take such a chat.
std::vector<std::string> probe_template(const Encoder& encoder, const Tokenizer& tokenizer,
                                        std::string_view letters, bool has_tools = false) try {
  Json::Array messages;
  for (const char letter : letters) {
    const char* const role = letter == 's' ? "system" : letter == 'u' ? "user" : "assistant";
    messages.push_back(Json::object({{"role", role}, {"content", kProbeText}}));
  }
  const std::string list = Json(std::move(messages)).dump();
  const Schema& schema = encoder.schema();
  std::vector<Value> values(schema.fields.size());
  values[0] = {ValueKind::list, list};
  for (std::size_t i = 0; has_tools && i < values.size(); ++i) {
    if (schema.fields[i].name == "tools") values[i] = {ValueKind::list, kProbeTools};
  }
  RowBatch columns(schema.columns.begin(), schema.columns.end());
  RecordCounts counts;
  std::string log;
  Buffer<TokenId> ids;
  if (!encoder.encode({1, values}, {columns, counts, log, ids, 1, [] {}, {}}).empty()) return {};
  const auto last_row = columns[0].numbers_as<TokenId>().last(columns[0].lengths().back());
  Buffer<char> text;
  tokenizer.engine().decode(last_row, text);
  std::vector<std::string> pieces;
  for (const auto piece : std::views::split(text.view(), kProbeText))
    pieces.emplace_back(piece.begin(), piece.end());
  return pieces;
} catch (const BadRecord&) {
  return {};
}

std::string_view common_start(std::string_view one, std::string_view other) {
  return one.substr(0, std::ranges::mismatch(one, other).in1 - one.begin());
}

std::string_view common_end(std::string_view one, std::string_view other) {
  return one.substr(std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first.base() -
                    one.begin());
}

}  // namespace

TemplateText::TemplateText(const Manifest& manifest, const Tokenizer& tokenizer)
    : exists_(manifest.kind == "chat" || manifest.kind == "prompt") {
  if (!exists_) return;
  for (const AddedTokens::Entry& entry : tokenizer.engine().added_tokens().entries()) {
    if (entry.is_special || entry.text.starts_with('<')) add_piece(entry.text);
  }
  manifest.kind == "chat" ? learn_chat(manifest, tokenizer) : learn_prompt(manifest);
}

void TemplateText::learn_chat(const Manifest& manifest, const Tokenizer& tokenizer) {
  BuildOptions options;
  options.kind = "chat";
  options.dtype = Dtype::int32;
  options.chat.replica = true;
  options.chat.train = ChatOptions::Train::last;
  if (const Json& variables = manifest.build["options"]["template_variables"]; variables.is_object()) {
    for (const auto& [name, value] : variables.as_object())
      options.chat.template_variables[name] = value.is_string() ? value.as_string() : value.dump();
  }
  std::unique_ptr<Encoder> encoder;
  try {
    encoder = make_encoder(tokenizer, options);
  } catch (const TokenizerError&) {
    return;  // The dataset carries no template that runs by itself, so only its special tokens are known.
  }
  const auto lines_of = [&](std::string_view piece) {
    Buffer<char> plain;
    cut_pieces(piece, plain);
    return split_at(plain.view(), '\n');
  };
  const auto probe_at = [&](const char* time, std::string_view letters, bool has_tools) {
    if (encoder->schema().clock) encoder->schema().clock->set(time);
    return probe_template(*encoder, tokenizer, letters, has_tools);
  };
  std::vector<std::string> found;
  for (const auto& [letters, has_tools] :
       {std::pair("uaua", false), {"sua", false}, {"ua", true}, {"sua", true}}) {
    const std::vector<std::string> pieces = probe_at("1999-01-12T01:11:11", letters, has_tools);
    const std::vector<std::string> later = probe_at("2088-12-28T22:22:22", letters, has_tools);
    if (found.empty() && pieces.size() == 5) opening_of_user_ = trim(common_end(pieces[0], pieces[2]));
    if (!has_tools && pieces.size() == 4) learn_end_of_system(trim(pieces[1]), found);
    for (std::size_t i = 0; i < std::min(pieces.size(), later.size()); ++i) {
      const std::vector<std::string> lines = lines_of(pieces[i]);
      const std::vector<std::string> later_lines = lines_of(later[i]);
      for (std::size_t k = 0; k < std::min(lines.size(), later_lines.size()); ++k) {
        const std::string_view start = trim(common_start(lines[k], later_lines[k]));
        if (lines[k] == later_lines[k]) {
          preamble_lines_.emplace(start);
        } else if (!start.empty()) {
          starts_of_dated_lines_.emplace_back(start);
        }
      }
      // Between a tool's name and its description stands JSON, which messages may have too.
      if (!has_tools) found.push_back(pieces[i]);
    }
  }
  for (const std::string& piece : found) add_piece(piece);
}

void TemplateText::learn_end_of_system(std::string_view piece, std::span<const std::string> of_plain_chat) {
  if (piece.empty()) return;
  const auto has_it = [&](const std::string& other) { return other.find(piece) != other.npos; };
  if (of_plain_chat.empty() || std::ranges::none_of(of_plain_chat.subspan(1), has_it)) {
    end_of_system_ = piece;
  } else if (const std::string_view shared = common_end(opening_of_user_, piece); !shared.empty()) {
    opening_of_user_ = std::string(shared);
  }
}

void TemplateText::learn_prompt(const Manifest& manifest) {
  for (const char* option : {"prompt", "prompt_pair", "target"}) {
    Variables variables;
    const PromptFormat format(manifest.build["options"][option].string_or(""), variables);
    for (const PromptFormat::Part& part : format.parts()) {
      if (trim(part.literal).size() >= kMinPromptPiece) add_piece(part.literal);
    }
  }
}

void TemplateText::add_piece(std::string_view piece) {
  piece = trim(piece);
  if (piece.size() < 2) return;
  std::vector<std::string>& alike = pieces_[static_cast<unsigned char>(piece[0])];
  alike.emplace(std::ranges::upper_bound(alike, piece.size(), std::greater(), &std::string::size), piece);
}

void TemplateText::cut_pieces(std::string_view text, Buffer<char>& out) const {
  const std::size_t start = out.size();
  const auto add = [&](std::string_view part) {
    part = trim(part);
    if (part.empty()) return;
    if (out.size() != start) out.push_back('\n');
    out.append(part);
  };
  for (std::size_t at = 0; at < text.size();) {
    const std::vector<std::string>& alike = pieces_[static_cast<unsigned char>(text[at])];
    const auto piece =
        std::ranges::find_if(alike, [&](const std::string& one) { return text.substr(at).starts_with(one); });
    if (piece == alike.end()) {
      ++at;
      continue;
    }
    add(text.substr(0, at));
    text.remove_prefix(std::exchange(at, 0) + piece->size());
  }
  add(text);
}

std::size_t TemplateText::strip(std::string_view row, Buffer<char>& text) const {
  const std::size_t start = text.size();
  const auto end_of = [&](const std::string& mark) {
    const std::size_t at = mark.empty() ? row.npos : row.find(mark);
    return at == row.npos ? 0 : at + mark.size();
  };
  if (const std::size_t end = std::max(end_of(end_of_system_), end_of(opening_of_user_)); end != 0) {
    Scratch<char> preamble;
    cut_pieces(row.substr(0, end), *preamble);
    row.remove_prefix(end);
    for (const auto each : std::views::split(preamble->view(), '\n')) {
      const std::string_view line = trim({each.begin(), each.end()});
      const auto starts = [&](const std::string& dated) { return line.starts_with(dated); };
      if (line.empty() || preamble_lines_.contains(line) ||
          std::ranges::any_of(starts_of_dated_lines_, starts))
        continue;
      text.append(line);
      text.push_back('\n');
    }
  }
  const std::size_t preamble_bytes = text.size() - start;
  cut_pieces(row, text);
  return preamble_bytes;
}

}  // namespace tokenmill
