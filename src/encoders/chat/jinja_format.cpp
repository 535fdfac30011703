#include "encoders/chat/jinja_format.h"

#include <algorithm>

#include "base/hash.h"
#include "base/printable.h"
#include "encoders/chat/template_variables.h"
#include "jinja/builtins.h"
#include "jinja/printing.h"
#include "records/record.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace {

Data merged(Arena& arena, const Data& dict, const Data& more) {
  if (!more.is_given()) return dict;
  std::vector<Data> members(dict.items, dict.items + 2 * std::size_t{dict.size});
  members.insert(members.end(), more.items, more.items + 2 * std::size_t{more.size});
  return jinja::dict(arena, members);
}

void note_losses(const TracedChat& chat, const RowRequest& request, Notes& notes) {
  for (std::size_t i = 0; i < chat.places.size(); ++i) {
    const TracedChat::Place& place = chat.places[i];
    if (place.lost_reasoning && request.weights[i] > 0) notes.add("reasoning_left_out");
    if (place.lost_content || place.lost_call) notes.add("messages_left_out");
  }
  if (chat.lost_tools) notes.add("tools_left_out");
  if (chat.used_fallback) notes.add("rendered_by_jinja2");
}

}  // namespace

JinjaFormat::JinjaFormat(const TemplateSources& sources, const Tokenizer& tokenizer,
                         const ChatOptions& options, const JinjaFallback& fallback, bool split_special_tokens)
    : variables_(template_variables(tokenizer, options, arena_)),
      end_of_turn_(options.end_of_turn),
      placer_(tokenizer, split_special_tokens) {
  if (!options.weigh.empty() || options.swift_version)
    throw std::invalid_argument("only a named template, such as qwen2_5, takes --weigh or --swift-version");
  usual_.emplace(sources.usual, fallback);
  if (sources.tool_use) tool_use_.emplace(*sources.tool_use, fallback);
  for (const std::string& token : end_of_turn_) {
    if (!tokenizer.token_to_id(token))
      throw TokenizerError(printable(tokenizer.name()) + " has no token " + quote(token));
  }
  const std::string all_source = sources.usual + sources.tool_use.value_or("");
  identity_ = Json::object({{"xxh128", hash128(all_source)},
                            {"variables", jinja::to_json(arena_, variables_).text()},
                            {"end_of_turn", Json::Array(end_of_turn_.begin(), end_of_turn_.end())}});
  if (all_source.find("strftime_now") != std::string::npos) {
    const Data format = jinja::string("%Y-%m-%d");
    identity_.set("date", jinja::find_function("strftime_now")({arena_, format, {&format, 1}}).text());
  }
  try {
    usual_syntax_ = std::make_shared<TurnSyntax>(learn_turn_syntax(*usual_, variables_));
  } catch (const jinja::LimitExceeded& limit) {
    throw TokenizerError(std::string("the chat template was stopped: ") + limit.what());
  }
}

std::shared_ptr<const TurnSyntax> JinjaFormat::syntax_for(const Renderer& renderer, const Data& variables,
                                                          const Data& own) const {
  constexpr std::size_t kMostKept = 64;
  if (&renderer == &*usual_ && !own.is_given()) return usual_syntax_;
  Arena arena;
  const std::pair key(&renderer, std::string(own.is_given() ? jinja::to_json(arena, own).text() : ""));
  std::unique_lock lock(mutex_);
  if (const auto known = syntaxes_.find(key); known != syntaxes_.end()) return known->second;
  lock.unlock();
  auto syntax = std::make_shared<const TurnSyntax>(learn_turn_syntax(renderer, variables));
  lock.lock();
  if (syntaxes_.size() == kMostKept) syntaxes_.clear();
  return syntaxes_[key] = syntax;
}

Row JinjaFormat::encode(const RowRequest& request) const {
  const Conversation& conversation = request.conversation;
  const std::span<const Message> messages = std::span(conversation.messages).first(request.weights.size());
  const Renderer& renderer = tool_use_ && is_set(conversation.tools) ? *tool_use_ : *usual_;
  Arena arena;
  const Data variables = merged(arena, variables_, conversation.variables);
  std::shared_ptr<const TurnSyntax> syntax;
  TracedChat chat;
  try {
    syntax = syntax_for(renderer, variables, conversation.variables);
    chat = trace_chat(
        renderer, {messages, conversation.tools, variables, syntax->forms, request.add_generation_prompt});
  } catch (const jinja::Failure& failure) {
    throw BadRecord("template_error", "the chat template fails: " + quote(failure.what(), 300));
  } catch (const jinja::Unsupported& lack) {
    throw BadRecord("template_unsupported", std::string("in the chat template, ") + lack.what(),
                    "Use another template");
  } catch (const jinja::LimitExceeded& limit) {
    throw BadRecord("template_limit", std::string("the chat template was stopped: ") + limit.what(),
                    "Use another template");
  }

  PlacedTokens tokens = placer_.encode(chat);
  Row row{{}, std::vector(tokens.ids.size(), request.frame_weight), {}, {}, true, chat.text.size(), {}};
  std::vector<Answer> answers;
  try {
    answers = find_answers(chat, messages, *syntax, end_of_turn_);
  } catch (const BadRecord&) {
    // Where all tokens weigh the same, the answers' places serve only to count lost stops.
    if (std::ranges::any_of(request.weights, [&](float weight) { return weight != request.frame_weight; }))
      throw;
  }
  for (const Answer& answer : answers) {
    const Range range = tokens.covering(answer.range);
    const float weight = request.weights[answer.message];
    std::fill(row.weights.data() + range.begin, row.weights.data() + range.end, weight);
    if (weight == 0) continue;
    row.answers.push_back(range);
    row.has_stop = answer.has_stop;
  }
  row.ids = std::move(tokens.ids);
  row.notes.add("special_tokens_in_text", tokens.markers_in_data);
  note_losses(chat, request, row.notes);
  return row;
}

}  // namespace tokenmill::chat
