#include "encoders/chat/jinja_format.h"

#include <algorithm>

#include "base/hash.h"
#include "base/printable.h"
#include "encoders/chat/labels/openings.h"
#include "encoders/chat/layouts/values.h"
#include "encoders/chat/markup.h"
#include "encoders/chat/template_variables.h"
#include "jinja/printing.h"
#include "records/record.h"
#include "tokenizer/engine.h"
#include "tokenmill/error.h"

namespace tokenmill::chat {
namespace {

Data merged(Arena& arena, const Data& dict, const Data& more) {
  if (!more.is_given()) return dict;
  std::vector<Data> members(dict.items, dict.items + 2 * std::size_t{dict.size});
  members.insert(members.end(), more.items, more.items + 2 * std::size_t{more.size});
  return jinja::dict(arena, members);
}

/// Refuses a trained answer of which there is nothing to train, or not its calls.
void check_all_found(const RowRequest& request, const TracedChat& chat, std::span<const Answer> answers) {
  std::vector<bool> is_found(request.weights.size());
  for (const Answer& answer : answers) is_found[answer.message] = true;
  for (const LeftOut& lost : chat.left_out) {
    if (lost.message == LeftOut::kNoMessage || request.weights[lost.message] == 0) continue;
    if (lost.what == kWholeCall) refuse_labels(lost.message, "leaves out a tool call");
  }
  for (std::size_t i = 0; i < is_found.size(); ++i) {
    if (is_found[i] || request.weights[i] == 0 || request.conversation.messages[i].role != Role::assistant)
      continue;
    const auto lost = std::ranges::find(chat.left_out, i, &LeftOut::message);
    if (lost == chat.left_out.end()) refuse_labels(i, "does not show where that empty answer is");
    if (lost->loss != Loss::reasoning) refuse_labels(i, "leaves out its text");
  }
}

/// A trained word stays so if its token has taken only a blank from an untrained part.
Range untrained_tokens(const TracedChat& chat, const PlacedTokens& tokens, Range bytes) {
  const std::string_view words = jinja::strip_spaces(chat.slice(bytes.begin, bytes.end));
  const std::size_t first =
      words.empty() ? bytes.end : static_cast<std::size_t>(words.data() - chat.text.data());
  const std::size_t last = words.empty() ? bytes.begin : first + words.size();
  Range range = tokens.covering(bytes);
  if (!range.empty() && tokens.places[range.begin].begin < bytes.begin &&
      tokens.places[range.begin].end <= first)
    ++range.begin;
  if (!range.empty() && tokens.places[range.end - 1].end > bytes.end &&
      tokens.places[range.end - 1].begin >= last)
    --range.end;
  return range;
}

/// A template writes an answer's text and its calls as one, so labels cannot leave out just the calls.
void check_calls_trained(const RowRequest& request) {
  for (const Message& message : std::span(request.conversation.messages).first(request.weights.size())) {
    if (message.later_calls && message.later_calls->follow_text && message.later_calls->training.is_off() &&
        !message.training.is_off() && !is_blank(message.fields["content"])) {
      throw BadRecord("weighted", "a call that is not to be trained follows a text that is",
                      "Flag them alike, or use a named template");
    }
  }
}

}  // namespace

JinjaFormat::JinjaFormat(const TemplateSources& sources, const Tokenizer& tokenizer,
                         const ChatOptions& options, const JinjaFallback& fallback,
                         std::optional<bool> split_special_tokens)
    : tokenizer_(tokenizer),
      given_stop_(options.end_of_turn.empty() ? "" : options.end_of_turn[0]),
      variables_(template_variables(tokenizer, options, arena_)),
      prelude_(variables_as_jinja(variables_, options)),
      is_default_(sources.are_default),
      is_replica_(options.replica),
      stops_(tokenizer, options) {
  if (!options.weigh.empty() || options.swift_version)
    throw std::invalid_argument(
        "only a named template, such as qwen2_5, takes ‹--weigh› or ‹--swift-version›");
  const std::string all_source = sources.usual + sources.tool_use.value_or("");
  if (all_source.find("strftime_now") != std::string::npos) clock_ = std::make_shared<jinja::Clock>();
  templates_.push_back({Renderer(sources.usual, fallback, clock_), {}});
  if (sources.tool_use) templates_.push_back({Renderer(*sources.tool_use, fallback, clock_), {}});
  identity_ = Json::object({{"xxh128", hash128(all_source)},
                            {"variables", jinja::to_json(arena_, variables_).text()},
                            {"end_of_turn", Json::Array(stops_.named.begin(), stops_.named.end())}});
  std::vector<std::string> frames;
  try {
    for (auto& [renderer, dialect] : templates_) {
      dialect = learn_dialect(renderer, variables_, is_replica_);
      if (split_special_tokens != false) add_turn_frames(renderer, dialect, variables_, stops_, frames);
    }
  } catch (const jinja::LimitExceeded& limit) {
    throw TokenizerError(std::string("the chat template was stopped: ") + limit.what());
  }
  placer_.emplace(tokenizer, ControlTokens(tokenizer, split_special_tokens, stops_, frames));
}

Json JinjaFormat::as_chat_template() const {
  if (is_default_ && prelude_.empty()) return {};
  std::string usual = prelude_ + templates_[0].renderer.source();
  if (templates_.size() == 1) return usual;
  return Json::object({{"default", usual}, {"tool_use", prelude_ + templates_[1].renderer.source()}});
}

bool JinjaFormat::may_read(std::string_view member) const {
  // Most of them read a function's name, and few a speaker's.
  const auto reads = [&](const Template& one) {
    if (member != "name" && member != "id" && member != "type") return one.renderer.mentions(member);
    const std::string name(member);
    return one.renderer.mentions("message." + name) || one.renderer.mentions("message['" + name) ||
           one.renderer.mentions("message[\"" + name);
  };
  return std::ranges::any_of(templates_, reads);
}

/// Another model's template ends its answers with a marker that is no token here, and so stops nothing.
void JinjaFormat::replace_foreign_stop(const TracedChat& chat, bool is_last, Answer& answer) const {
  Ending& ending = answer.ending;
  if (ending.stop != Ending::Stop::written) return;
  const auto closing = std::string_view(chat.text).substr(answer.range.end - ending.size, ending.size);
  const Lexeme marker = last_lexeme(closing);
  const auto is_added = [&](TokenId id) { return tokenizer_.engine().added_tokens().find(id) != nullptr; };
  if (!marker.is_marker() || tokenizer_.token_to_id(marker.text) ||
      std::ranges::any_of(tokenizer_.encode(closing, false), is_added))
    return;
  if (given_stop_.empty()) throw ask_for_stop("");
  ending = {ending.size, is_last ? Ending::Stop::to_add : Ending::Stop::none, given_stop_};
}

std::vector<Answer> JinjaFormat::answers_in(const RenderRequest& rendered, const RowRequest& request,
                                            TracedChat& chat) const {
  std::vector<Answer> answers;
  try {
    answers = find_answers(rendered, chat, stops_);
    check_all_found(request, chat, answers);
  } catch (const BadRecord&) {
    // Where all tokens weigh the same, the answers' places serve only to find their stops.
    if (std::ranges::any_of(request.weights, [&](float weight) { return weight != request.frame_weight; }))
      throw;
  }
  if (request.frame_weight == 0)
    std::erase_if(answers, [&](const Answer& answer) { return request.weights[answer.message] == 0; });
  if (is_replica_ || request.add_generation_prompt) return answers;
  for (Answer& answer : answers) {
    if (request.weights[answer.message] == 0) continue;
    replace_foreign_stop(chat, answer.message + 1 == rendered.messages.size(), answer);
    if (answer.ending.stop == Ending::Stop::unknown) throw ask_for_stop(answer.ending.token);
    if (answer.ending.stop != Ending::Stop::to_add) continue;
    chat.text.resize(answer.range.end);
    std::erase_if(chat.data, [&](const Range& data) { return data.begin >= answer.range.end; });
    answer.range.end = (chat.text += answer.ending.token).size();
    answer.ending.stop = Ending::Stop::written;
  }
  return answers;
}

Row JinjaFormat::encode(const RowRequest& request) const try {
  const Conversation& conversation = request.conversation;
  const Template& chosen = is_set(conversation.tools) ? templates_.back() : templates_.front();
  Arena arena;
  const RenderRequest rendered{chosen.renderer,
                               chosen.dialect,
                               std::span(conversation.messages).first(request.weights.size()),
                               conversation.tools,
                               conversation.documents,
                               merged(arena, variables_, conversation.variables),
                               request.add_generation_prompt,
                               is_replica_ ? Data() : conversation.variables};
  if (!is_replica_ && !request.add_generation_prompt) check_calls_trained(request);
  TracedChat chat = trace_chat(rendered);
  std::vector<Answer> answers = answers_in(rendered, request, chat);
  const std::vector<Range> edited =
      request.edits_for ? apply_edits(request.edits_for(chat), chat, answers) : std::vector<Range>();

  PlacedTokens tokens = placer_->encode(chat);
  Row row{{}, std::vector(tokens.ids.size(), request.frame_weight), {}, {}, true, chat.text.size(), {}};
  const auto weigh = [&](Range bytes, float weight) {
    const Range range = tokens.covering(bytes);
    std::fill(row.weights.data() + range.begin, row.weights.data() + range.end, weight);
    return range;
  };
  for (const Answer& answer : answers) {
    const Range range = weigh(answer.range, request.weights[answer.message]);
    if (request.weights[answer.message] == 0) continue;
    row.answers.push_back(range);
    row.has_stop = answer.ending.stop == Ending::Stop::written;
  }
  for (const Range& bytes : chat.untrained) {
    const Range range = untrained_tokens(chat, tokens, bytes);
    std::fill(row.weights.data() + range.begin, row.weights.data() + range.end, 0);
  }
  for (const Range& bytes : edited) row.edited.push_back(tokens.covering(bytes));
  row.ids = std::move(tokens.ids);
  row.left_out = std::move(chat.left_out);
  row.notes.add("special_tokens_in_text", tokens.markers_in_data);
  row.notes.add("special_tokens_as_text", tokens.controls_in_data);
  if (chat.used_fallback) row.notes.add("rendered_by_jinja2");
  return row;
} catch (const jinja::Failure& failure) {
  throw BadRecord("template_error", "the chat template fails: " + quote(failure.what(), 300));
} catch (const jinja::Unsupported& lack) {
  throw BadRecord("template_unsupported", std::string("in the chat template, ") + lack.what(),
                  "Use another template");
} catch (const jinja::LimitExceeded& limit) {
  throw BadRecord("template_limit", std::string("the chat template was stopped: ") + limit.what(),
                  "Use another template");
}

}  // namespace tokenmill::chat
