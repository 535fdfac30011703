#include "encoders/chat/control_tokens.h"

#include <algorithm>

#include "base/text.h"
#include "encoders/chat/labels/answers.h"
#include "encoders/chat/markup.h"
#include "encoders/chat/sample_chats.h"
#include "tokenizer/engine.h"
#include "tokenizer/token_roles.h"

namespace tokenmill::chat {
namespace {

/// Templates write these around every answer too, but they belong in a message. Only their names tell.
bool is_message_marker(std::string_view token) {
  constexpr std::string_view kWords[] = {"think",   "thought",   "reason",
                                         "channel", "tool_call", "function_call"};
  const std::string name = ascii_lower(token);
  return std::ranges::any_of(kWords, [&](std::string_view word) { return name.find(word) != name.npos; });
}

/// Prose may name any marker, so only a few lexemes at either end of a long text count.
constexpr std::size_t kHeaderLexemes = 4;

std::string_view first_lexemes(std::string_view text, std::size_t count = kHeaderLexemes) {
  std::size_t end = 0;
  while (count-- != 0) end = next_lexeme(text, end).end;
  return text.substr(0, end);
}

std::string_view last_lexemes(std::string_view text, std::size_t count = kHeaderLexemes) {
  std::vector<std::size_t> begins;
  for (Lexeme next = next_lexeme(text); !next.text.empty(); next = next_lexeme(text, next.end))
    begins.push_back(next.begin());
  return begins.size() > count ? text.substr(begins[begins.size() - count]) : text;
}

std::string_view first_marker(std::string_view text) {
  Lexeme next = next_lexeme(text);
  while (!next.text.empty() && !next.is_marker()) next = next_lexeme(text, next.end);
  return next.text;
}

void add_plain_frames(const TracedChat& chat, std::vector<std::string>& frames) {
  for (std::size_t i = 0; i <= chat.runs.size(); ++i) {
    const std::string_view gap = chat.gap_before(i);
    const bool may_have_prose = i == 0 || chat.runs[i - 1].speaker == Role::system ||
                                (i < chat.runs.size() && chat.runs[i].speaker == Role::system);
    if (!may_have_prose) frames.emplace_back(gap);
    frames.insert(frames.end(), {std::string(first_lexemes(gap)), std::string(last_lexemes(gap))});
  }
}

/// The stop after a call, and what opens and closes the turn of its result.
void add_result_frames(const SampleChats::Sample& sample, const StopTokens& stops,
                       std::vector<std::string>& frames) try {
  const TracedChat& chat = sample.chat;
  const std::vector<Answer> answers = find_answers(sample.request, chat, stops);
  if (answers.size() < 2) return;
  const std::string_view between = chat.slice(answers[0].range.end, answers[1].range.begin);
  frames.emplace_back(last_lexemes(chat.slice(answers[0].range.begin, answers[0].range.end), 1));
  frames.emplace_back(first_marker(between));
  frames.emplace_back(last_lexemes(between, 1));
} catch (const BadRecord&) {
  return;  // Records with calls are refused in the same way.
}

}  // namespace

ControlTokens::ControlTokens(const Tokenizer& tokenizer, std::optional<bool> split_special_tokens,
                             const StopTokens& stops, std::span<const std::string> frames) {
  if (split_special_tokens == false) return;
  const TokenizerEngine& engine = tokenizer.engine();
  is_control_.resize(engine.id_limit());
  for (const char* role : {"bos_token", "eos_token", "pad_token"}) {
    const std::optional<TokenId> id = role_id(engine, role);
    if (id && engine.added_tokens().find(*id) != nullptr) is_control_[*id] = true;
  }
  for (const AddedTokens::Entry& entry : engine.added_tokens().entries()) {
    const std::string& token = entry.token.content;
    const auto has_it = [&](const std::string& frame) { return frame.find(token) != frame.npos; };
    // Some vocabularies add runs of whitespace, or plain words.
    const bool is_marker = entry.is_special || token.find_first_of("<[") != token.npos;
    if ((split_special_tokens && entry.is_special) || std::ranges::count(stops.named, token) != 0 ||
        (entry.is_special && std::ranges::count(kUsualEndTokens, token) != 0) ||
        (is_marker && std::ranges::any_of(frames, has_it) && !is_message_marker(token)))
      is_control_[entry.id] = true;
  }
  for (const std::span<const TokenId> ids : {engine.prefix_ids(), engine.suffix_ids()}) {
    for (const TokenId id : ids)
      is_control_[id] = is_control_[id] || engine.added_tokens().find(id) != nullptr;
  }
}

void add_turn_frames(const Renderer& renderer, const Dialect& dialect, const Data& variables,
                     const StopTokens& stops, std::vector<std::string>& frames) {
  SampleChats samples(renderer, variables);
  bool has_any = false;
  for (const std::string_view letters : {"ua", "uaua", "suaua", "su"}) {
    const std::optional<SampleChats::Sample> sample = samples.render(letters, 'u', dialect);
    if (sample) add_plain_frames(sample->chat, frames);
    has_any |= sample.has_value();
  }
  if (const std::optional<SampleChats::Sample> sample = samples.render("ucta", 'c', dialect))
    add_result_frames(*sample, stops, frames);
  // A template that takes only special records may write any token that it spells.
  if (!has_any) frames.push_back(renderer.source());
}

}  // namespace tokenmill::chat
