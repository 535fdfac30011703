#pragma once
// Checked access to a record's values. All of these throw BadRecord.

#include <initializer_list>
#include <span>
#include <string_view>

#include "encoders/chat/conversation.h"

namespace tokenmill::chat {

using Keys = std::span<const std::string_view>;

/// The first of these members that is set, or else an absent value.
const Data& first_set(const Data& object, Keys keys);
const Data& first_set(const Data& object, std::initializer_list<std::string_view> keys);

/// `what` names the value in a message.
[[noreturn]] void reject_type(std::string_view what, const Data& value, std::string_view expected);
const Data& need(Kind kind, std::string_view what, const Data& value);
/// A number stands for its digits.
Data need_text(Arena& arena, std::string_view what, const Data& value);

/// Anything but text becomes JSON.
Data as_text(Arena& arena, const Data& value);

/// Text is read as JSON or as a Python literal; any other value stays.
Data parsed(Arena& arena, const Data& value, std::string_view what);

/// For a text that may be a table's cell with an object or a list: that, if `is_wanted`, or else the value as
/// it is.
Data parsed_if(Arena& arena, const Data& value, bool (*is_wanted)(const Data&));

/// The same for a list of texts.
Data texts_in_cell(Arena& arena, const Data& value);

inline std::span<const Data> one_or_many(const Data& value) {
  return value.is(Kind::list) ? value.list() : std::span(&value, 1);
}

bool is_blank(const Data& value);

/// The dict without these members.
Data without(Arena& arena, Data dict, std::initializer_list<std::string_view> keys);

}  // namespace tokenmill::chat
