#pragma once
// Tells messages from other values.

#include <optional>
#include <string_view>
#include <vector>

#include "encoders/chat/layouts/spellings.h"

namespace tokenmill::chat {

/// Null for an unknown one.
const FieldSpelling* find_spelling(std::string_view name);
const RoleSpelling* find_role(std::string_view given);

inline const RoleSpelling& spelling_of(Role role) { return kRoleSpellings[static_cast<int>(role)]; }

/// Whose text a member of an object such as {"human": ..., "assistant": ...} is.
std::optional<Role> speaker_of(const Data& key);

/// Whether a value is a message or a list of them, and not some other object or list.
bool holds_messages(const Data& value);

/// The alternatives in an API's response, or else the value itself.
std::vector<Data> answers_in(const Data& value);

/// Whether an API's response says that it stopped at its limit of tokens.
bool is_cut_off(const Data& value);

/// A table's cell holds messages as JSON or as a Python literal. Returns those, or else the value as it is.
/// Throws BadRecord for a text that starts like messages and is none.
Data messages_in_cell(Arena& arena, const Data& value);

}  // namespace tokenmill::chat
