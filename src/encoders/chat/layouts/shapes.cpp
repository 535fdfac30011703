#include "encoders/chat/layouts/shapes.h"

#include <algorithm>
#include <string>

#include "base/ascii.h"
#include "base/text.h"
#include "encoders/chat/layouts/values.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

bool has_speaker(const Data& item, Role role) {
  for (std::size_t i = 0; i < item.size; ++i) {
    if (speaker_of(item.key(i)) == role) return true;
  }
  return false;
}

/// Of the Responses API's items that are no messages.
bool is_responses_item(const Data& item) {
  const Data& type = item["type"];
  return (type.is_text("reasoning") && !first_set(item, kPartTextKeys).is(Kind::string)) ||
         type.is_text("function_call") || type.is_text("function_call_output");
}

}  // namespace

const FieldSpelling* find_spelling(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kFieldSpellings, [&](const FieldSpelling& one) { return equal_in_any_case(one.name, name); });
  return found == std::end(kFieldSpellings) ? nullptr : found;
}

const RoleSpelling* find_role(std::string_view given) {
  std::string name = ascii_lower(given);
  std::ranges::replace(name, '-', '_');
  const auto* found = std::ranges::find(kRoleSpellings, name, &RoleSpelling::name);
  return found == std::end(kRoleSpellings) ? nullptr : found;
}

std::optional<Role> speaker_of(const Data& key) {
  if (!key.is(Kind::string)) return std::nullopt;
  if (const RoleSpelling* role = find_role(key.text()))
    return role->usual.empty() || role->role == Role::tool ? std::nullopt : std::optional(role->role);
  const FieldSpelling* field = find_spelling(key.text());
  if (field == nullptr || field->standing > Standing::alias || field->name == "content") return std::nullopt;
  if (field->meaning == Meaning::query) return Role::user;
  return field->meaning == Meaning::response ? std::optional(Role::assistant) : std::nullopt;
}

bool holds_messages(const Data& value) {
  if (value.is(Kind::list) && value.size == 0) return false;
  const Data& item = one_or_many(value)[0];
  if (!item.is(Kind::dict)) return false;
  const Data& role = first_set(item, kRoleKeys);
  if (role.is(Kind::string) && find_role(role.text()) != nullptr) return true;
  return item["parts"].is(Kind::list) || is_responses_item(item) ||
         (role.is_given() && is_set(first_set(item, kContentKeys))) ||
         (item.size == 1 && is_set(item["content"])) ||
         (has_speaker(item, Role::user) && has_speaker(item, Role::assistant));
}

std::vector<Data> answers_in(const Data& value) {
  if (value["body"].is(Kind::dict)) return answers_in(value["body"]);
  if (value["object"].is_text("response")) return {value["output"]};
  const Data& listed = first_set(value, {"choices", "candidates"});
  if (!listed.is(Kind::list) || listed.size == 0) return {value};
  std::vector<Data> answers;
  for (const Data& choice : listed.list()) answers.push_back(first_set(choice, {"message", "content"}));
  return holds_messages(answers[0]) ? answers : std::vector{value};
}

bool is_cut_off(const Data& value) {
  if (value["body"].is(Kind::dict)) return is_cut_off(value["body"]);
  const Data& listed = first_set(value, {"choices", "candidates"});
  if (listed.is(Kind::list) && listed.size != 0) return is_cut_off(listed.items[0]);
  const Data& reason = first_set(value, {"finish_reason", "finishReason", "stop_reason"});
  return reason.is_text("length") || reason.is_text("MAX_TOKENS") || reason.is_text("max_tokens") ||
         value["incomplete_details"]["reason"].is_text("max_output_tokens");
}

Data messages_in_cell(Arena& arena, const Data& value) {
  if (!value.is(Kind::string)) return value;
  const std::string_view text = trim(value.text());
  if (!(text.starts_with('[') && text.ends_with(']')) && !(text.starts_with('{') && text.ends_with('}')))
    return value;
  const std::size_t open = text.find_first_not_of("[{ \t\r\n", text.starts_with("['{") ? 2 : 0);
  if (open == text.npos || (text[open] != '"' && text[open] != '\'') ||
      text.substr(0, open).find('{') == text.npos)
    return value;
  const std::string_view key = text.substr(open + 1, text.find(text[open], open + 1) - open - 1);
  const bool starts_with_role = std::ranges::count(kRoleKeys, key) != 0 || key == "content";
  try {
    const Data read = parsed(arena, value, "a cell's messages");
    const auto is_message = [](const Data& item) {
      const Data& role = first_set(item, kRoleKeys);
      return (role.is(Kind::string) && find_role(role.text()) != nullptr) || is_responses_item(item);
    };
    return std::ranges::all_of(one_or_many(read), is_message) ? read : value;
  } catch (const BadRecord&) {
    if (starts_with_role && text[0] == '[') throw;
    return value;
  }
}

}  // namespace tokenmill::chat
