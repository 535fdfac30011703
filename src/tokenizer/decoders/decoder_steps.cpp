#include "tokenizer/decoders/decoder_steps.h"

#include <algorithm>
#include <charconv>

#include "base/printable.h"
#include "base/utf8.h"
#include "tokenizer/patterns/pattern.h"
#include "tokenizer/pre_tokenizers/pre_tokenizer.h"
#include "tokenizer/refusal.h"
#include "tokenizer/text/byte_alphabet.h"

namespace tokenmill {
namespace {

using Tokens = std::vector<std::string>;
using Kind = DecoderStep::Kind;

void replace_all(std::string& text, const Pattern& pattern, std::string_view content) {
  if (text.empty()) return;
  std::string result;
  std::size_t done = 0;
  pattern.find_all(text, [&](std::size_t begin, std::size_t end) {
    result.append(text, done, begin - done).append(content);
    done = end;
  });
  if (done != 0 || !result.empty()) text = std::move(result.append(text, done));
}

void replace_all(std::string& text, std::string_view old, std::string_view content) {
  if (text.empty() && old.empty()) {
    text = content;
  } else if (text.find(old) != std::string::npos) {
    replace_all(text, *literal_pattern(std::string(old)), content);
  }
}

void clean_up(std::string& token) {
  constexpr std::pair<std::string_view, std::string_view> kFixes[] = {
      {" .", "."},   {" ?", "?"},           {" !", "!"},   {" ,", ","},     {" ' ", "'"},   {" n't", "n't"},
      {" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
  for (const auto& [old, content] : kFixes) replace_all(token, old, content);
}

template <typename Rewrite>
DecoderStep each_token(Rewrite rewrite, Kind kind = Kind::each_token) {
  return {kind, [rewrite = std::move(rewrite)](Tokens& tokens) {
            for (std::string& token : tokens) rewrite(token, &token == tokens.data());
          }};
}

void fuse(Tokens& tokens) {
  std::string text;
  for (const std::string& token : tokens) text += token;
  tokens.resize(1);
  tokens[0] = std::move(text);
}

void byte_level(Tokens& tokens) {
  for (std::string& token : tokens) token = byte_alphabet::read(token).value_or(token);
  fuse(tokens);
  tokens[0] = utf8::replace_invalid(tokens[0]);
}

/// SentencePiece keeps the characters of a faulty run, and replaces only the other bytes.
std::string mend_each_byte(std::string_view run) {
  std::string text;
  while (!run.empty()) {
    const utf8::Sequence sequence = utf8::first_sequence(run);
    text += sequence.valid ? run.substr(0, sequence.size) : utf8::kReplacement;
    run.remove_prefix(sequence.valid ? sequence.size : 1);
  }
  return text;
}

/// Otherwise, a run of bytes with any fault in it becomes one U+FFFD for each byte.
template <bool kMendsEachByte>
void byte_fallback(Tokens& tokens) {
  Tokens result;
  std::string run;
  const auto close_run = [&] {
    if (kMendsEachByte) run = mend_each_byte(run);
    if (!utf8::is_valid(run)) {
      result.insert(result.end(), run.size(), std::string(utf8::kReplacement));
    } else if (!run.empty()) {
      result.push_back(run);
    }
    run.clear();
  };
  for (std::string& token : tokens) {
    if (const std::optional<char> byte = fallback_byte(token)) {
      run += *byte;
    } else {
      close_run();
      result.push_back(std::move(token));
    }
  }
  close_run();
  tokens = std::move(result);
}

DecoderStep word_piece(const Json& json) {
  return each_token([prefix = json.at("prefix").as_string(), cleans = json.at("cleanup").as_bool()](
                        std::string& token, bool is_first) {
    if (!is_first) token = token.starts_with(prefix) ? token.substr(prefix.size()) : " " + token;
    if (cleans) clean_up(token);
  });
}

DecoderStep metaspace(const Json& json) {
  return each_token([marker = literal_pattern(json.at("replacement").as_string()),
                     prepends = metaspace_scheme(json) != "never"](std::string& token, bool is_first) {
    replace_all(token, *marker, is_first && prepends ? "" : " ");
  });
}

DecoderStep strip(const Json& json) {
  const std::string& content = json.at("content").as_string();
  if (content.empty()) throw JsonError("a Strip decoder needs a character");
  const std::size_t start = json.at("start").as_count();
  const std::size_t stop = json.at("stop").as_count();
  return each_token(
      [=](std::string& token, bool /*is_first*/) {
        std::string_view rest = token;
        for (std::size_t i = 0; i < start && rest.starts_with(content); ++i)
          rest.remove_prefix(content.size());
        for (std::size_t i = 0; i < stop && rest.ends_with(content); ++i) rest.remove_suffix(content.size());
        token = std::string(rest);
      },
      stop == 0 && start <= 1 ? Kind::strip_start : Kind::each_token);
}

DecoderStep word_suffix(const Json& json) {
  return {Kind::other, [suffix = json.at("suffix").as_string()](Tokens& tokens) {
            for (std::string& token : tokens) replace_all(token, suffix, &token == &tokens.back() ? "" : " ");
          }};
}

DecoderStep ctc(const Json& json) {
  return {Kind::other, [pad = json.at("pad_token").as_string(), cleans = json.at("cleanup").as_bool(),
                        delimiter = json.at("word_delimiter_token").as_string()](Tokens& tokens) {
            tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
            for (std::string& token : tokens) {
              replace_all(token, pad, "");
              if (!cleans) continue;
              clean_up(token);
              replace_all(token, delimiter, " ");
            }
            std::erase(tokens, "");
          }};
}

}  // namespace

std::optional<char> fallback_byte(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || token[5] != '>') return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&token[token[3] == '+' ? 4 : 3], &token[5], byte, 16).ptr != &token[5])
    return std::nullopt;
  return static_cast<char>(byte);
}

std::vector<DecoderStep> parse_decoder(const Json& json) {
  if (json.is_null()) {
    return {each_token([](std::string& token, bool is_first) { token.insert(0, is_first ? "" : " "); })};
  }
  const std::string& type = json.at("type").as_string();
  if (type == "Sequence") {
    std::vector<DecoderStep> steps;
    for (const Json& item : json.at("decoders").as_array()) {
      for (DecoderStep& step : parse_decoder(item)) steps.push_back(std::move(step));
    }
    return steps;
  }
  if (type == "ByteLevel") return {{Kind::byte_level, byte_level}};
  if (type == "ByteFallback") return {{Kind::byte_fallback, byte_fallback<false>}};
  if (type == "SentencePieceBytes") return {{Kind::byte_fallback, byte_fallback<true>}};
  if (type == "Fuse") return {{Kind::fuse, fuse}};
  if (type == "WordPiece") return {word_piece(json)};
  if (type == "Metaspace") return {metaspace(json)};
  if (type == "Strip") return {strip(json)};
  if (type == "BPEDecoder") return {word_suffix(json)};
  if (type == "CTC") return {ctc(json)};
  if (type == "Replace") {
    return {
        each_token([pattern = parse_pattern(json.at("pattern")), content = json.at("content").as_string()](
                       std::string& token, bool /*is_first*/) { replace_all(token, *pattern, content); })};
  }
  refuse("the decoder " + quote(type));
}

}  // namespace tokenmill
