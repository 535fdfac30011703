#include "encoders/chat/layouts/record_fields.h"

#include <algorithm>
#include <set>

#include "base/ascii.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"
#include "encoders/chat/layouts/shapes.h"
#include "encoders/chat/layouts/values.h"
#include "encoders/kept_fields.h"
#include "jinja/literal.h"

namespace tokenmill::chat {
namespace {

const FieldSpelling* find_spelling(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kFieldSpellings, [&](const FieldSpelling& one) { return equal_in_any_case(one.name, name); });
  return found == std::end(kFieldSpellings) ? nullptr : found;
}

bool is_request(const Data& value) {
  return is_set(first_set(value, {"messages", "contents"})) ||
         (is_set(value["input"]) && is_set(value["model"]));
}

/// A lower one wins.
int rank_of(const RecordFields::Entry& entry) {
  constexpr int kRanks[] = {0, 1, 2, 4, 5};
  constexpr int kBlankRanks[] = {0, 3, 3, 6, 6};
  return (is_blank(entry.value) ? kBlankRanks : kRanks)[static_cast<int>(entry.spelling.standing)];
}

}  // namespace

FieldTable::FieldTable(const ChatOptions& options, std::span<const std::string> keep) {
  const auto add = [&](const std::string& name, const FieldSpelling& spelling) {
    fields_.push_back({.name = name, .required = false, .is_loose = true});
    spellings_.push_back(spelling);
    is_kept_.push_back(is_kept(name, keep));
  };
  std::set<std::string> replaced;
  std::set<Meaning> settled;
  // Readers give a record that is no object to the first field, which so must be that of the messages.
  std::vector<std::pair<std::string, FieldSpelling>> renamed;
  for (const auto& [name, target] : options.rename) {
    replaced.insert(ascii_lower(name));
    if (target.empty()) continue;
    const FieldSpelling* spelling = find_spelling(target);
    require(spelling != nullptr && spelling->meaning != Meaning::unplaced,
            "cannot rename a field to " + quote(target) +
                "; use a name such as messages, system, context, query, reasoning, response, tools, chosen "
                "or rejected");
    require(std::ranges::none_of(renamed, [&](const auto& one) { return one.second.name == spelling->name; }),
            "two fields are renamed to " + quote(target));
    renamed.emplace_back(name, FieldSpelling{spelling->name, spelling->meaning, Standing::chosen});
    settled.insert(spelling->meaning);
  }
  for (const auto& [name, spelling] : renamed) replaced.insert(ascii_lower(spelling.name));
  for (FieldSpelling spelling : kFieldSpellings) {
    // The user has said which field counts, so a record may do without the others.
    if (settled.contains(spelling.meaning)) spelling.standing = Standing::doubtful;
    if (!replaced.contains(ascii_lower(spelling.name))) renamed.emplace_back(spelling.name, spelling);
  }
  std::ranges::stable_partition(renamed,
                                [](const auto& one) { return one.second.meaning == Meaning::messages; });
  for (const auto& [name, spelling] : renamed) add(name, spelling);
  fields_[0].takes_bare_list = true;
  fields_.push_back({.name = std::string(kOtherFields), .required = false});
}

RecordFields::RecordFields(const FieldTable& table, std::span<const Value> values, Arena& arena,
                           Notes& notes) {
  for (std::size_t i = 0; i < table.spellings_.size(); ++i) {
    const Value& given = values[i];
    if (given.kind == ValueKind::missing || given.kind == ValueKind::null) continue;
    const std::string& name = table.fields_[i].name;
    try {
      const Data value =
          given.kind == ValueKind::text ? jinja::string(given.text) : jinja::parse_literal(arena, given.text);
      if (is_set(value)) entries_.push_back({name, table.spellings_[i], value, table.is_kept_[i]});
    } catch (const jinja::Failure& failure) {
      throw BadRecord("malformed_chat", "in " + quote(name) + ", " + failure.what());
    }
  }
  for (std::string_view others = values[table.spellings_.size()].text; !others.empty();) {
    const std::size_t end = others.find('\0');
    notes.add_unread(std::string(others.substr(0, end)));
    others.remove_prefix(end + 1);
  }
  const auto envelope = std::ranges::find_if(entries_, [&](Entry& entry) {
    // OpenAI's pairs have the request as their "input". Any other prompt may just show one.
    const bool is_meant = entry.spelling.meaning == Meaning::envelope ||
                          (entry.spelling.name == "input" && find("preferred_output") != nullptr);
    if (is_meant) entry.value = parsed_if(arena, entry.value, is_request);
    return (is_meant || entry.spelling.meaning == Meaning::query) && is_request(entry.value);
  });
  if (envelope == entries_.end()) return;
  const Entry opened = *envelope;
  entries_.erase(envelope);
  if (Entry* response = find("response"))
    response->value = parsed_if(arena, response->value,
                                [](const Data& value) { return answers_in(value)[0].items != value.items; });
  open_envelope(opened, arena, notes);
}

void RecordFields::open_envelope(Entry envelope, Arena& arena, Notes& notes) {
  for (std::size_t i = 0; i < envelope.value.size; ++i) {
    if (!is_set(envelope.value.value(i))) continue;
    const std::string_view key = envelope.value.key(i).text();
    const std::string name = std::string(envelope.name) + "." + std::string(key);
    if (const FieldSpelling* spelling = find_spelling(key)) {
      entries_.push_back({arena.copy(std::string_view(name)), *spelling, envelope.value.value(i)});
    } else {
      notes.add_unread(name);
    }
  }
}

RecordFields::Entry* RecordFields::find(Meaning meaning) {
  Entry* best = nullptr;
  for (Entry& entry : entries_) {
    if (entry.spelling.meaning == meaning && (best == nullptr || rank_of(entry) < rank_of(*best)))
      best = &entry;
  }
  if (best == nullptr || is_blank(best->value)) return best;
  std::vector<std::string> rivals;
  for (Entry& entry : entries_) {
    if (&entry == best || entry.spelling.meaning != meaning || rank_of(entry) != rank_of(*best)) continue;
    // A table's column matches each spelling that differs from its name only in underscores.
    Arena arena;
    entry.is_taken = jinja::are_equal(arena, entry.value, best->value);
    if (!entry.is_taken) rivals.emplace_back(entry.name);
  }
  if (rivals.empty()) return best;
  rivals.insert(rivals.begin(), std::string(best->name));
  const std::string usual(std::ranges::find(kFieldSpellings, meaning, &FieldSpelling::meaning)->name);
  throw BadRecord("ambiguous_fields", "any of " + quote_list(rivals) + " could be the " + usual,
                  "Choose one with --rename " + rivals[0] + "=" + usual);
}

RecordFields::Entry* RecordFields::find(std::string_view spelling) {
  const auto found =
      std::ranges::find(entries_, spelling, [](const Entry& entry) { return entry.spelling.name; });
  return found == entries_.end() ? nullptr : &*found;
}

Data RecordFields::take(Entry* entry) {
  if (entry == nullptr) return {};
  entry->is_taken = true;
  return entry->value;
}

bool RecordFields::has(Meaning meaning) {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.spelling.meaning == meaning && !is_blank(entry.value);
  });
}

}  // namespace tokenmill::chat
