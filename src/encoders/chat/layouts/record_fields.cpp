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

bool is_request(const Data& value) {
  return is_set(first_set(value, {"messages", "contents"})) ||
         (is_set(value["input"]) && is_set(value["model"]));
}

bool has_member(const Data& value, std::initializer_list<Meaning> meanings) {
  for (std::size_t i = 0; value.is(Kind::dict) && i < value.size; ++i) {
    const FieldSpelling* spelling = find_spelling(value.key(i).text());
    if (spelling != nullptr && std::ranges::count(meanings, spelling->meaning) != 0 && is_set(value.value(i)))
      return true;
  }
  return false;
}

bool has_prompt(const Data& value) { return has_member(value, {Meaning::messages, Meaning::query}); }

/// As Gemini's "config" has.
bool has_settings(const Data& value) { return has_member(value, {Meaning::system, Meaning::tools}); }

std::string remedy_for_rivals(Meaning meaning, const std::string& usual,
                              std::span<const std::string> rivals) {
  const auto has = [&](std::string_view name) { return std::ranges::count(rivals, name) != 0; };
  const std::string choose =
      "hoose one with ‹--rename " + rivals[0] + "=" + usual + "›, which leaves out the rest";
  if (meaning == Meaning::query) {
    const std::string& later = rivals[1] == "instruction" ? rivals[0] : rivals[1];
    return "Join them with ‹--rename " + later + "=context›, or c" + choose;
  }
  if (meaning != Meaning::response) return "C" + choose;
  if (has("summary")) return "To train the summary, pass ‹--rename " + rivals[0] + "=context›; or c" + choose;
  return has("solution") ? "To train both, pass ‹--rename solution=reasoning›; or c" + choose : "C" + choose;
}

/// A lower one wins.
int rank_of(const RecordFields::Entry& entry) {
  constexpr int kRanks[] = {0, 1, 2, 4, 5};
  constexpr int kBlankRanks[] = {0, 3, 3, 6, 6};
  return (is_blank(entry.value) ? kBlankRanks : kRanks)[static_cast<int>(entry.spelling.standing)];
}

/// Then the text is rather what the prompt is about.
bool is_summary_of(const RecordFields::Entry& summary, const RecordFields::Entry& text) {
  return summary.spelling.name == "summary" && !is_blank(summary.value) &&
         text.spelling.standing != Standing::chosen &&
         (text.spelling.name == "text" || text.spelling.name == "content");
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
    require(
        spelling != nullptr && spelling->meaning != Meaning::unplaced && spelling->meaning != Meaning::remark,
        "cannot rename a field to " + quote(target) +
            "; use a name such as messages, system, context, query, reasoning, response, tools, chosen "
            "or rejected");
    // A prompt may have any number of these.
    if (spelling->meaning == Meaning::context) {
      renamed.emplace_back(name, *spelling);
      continue;
    }
    require(std::ranges::none_of(renamed, [&](const auto& one) { return one.second.name == spelling->name; }),
            "two fields are renamed to " + quote(target));
    renamed.emplace_back(name, FieldSpelling{spelling->name, spelling->meaning, Standing::chosen});
    settled.insert(spelling->meaning);
  }
  for (const auto& [name, spelling] : renamed) {
    if (spelling.standing == Standing::chosen) replaced.insert(ascii_lower(spelling.name));
  }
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
    if (given.kind == ValueKind::missing) continue;
    FieldSpelling spelling = table.spellings_[i];
    const std::string& name = table.fields_[i].name;
    try {
      const Data value = given.kind == ValueKind::text   ? jinja::string(given.text)
                         : given.kind == ValueKind::null ? jinja::none()
                                                         : jinja::parse_literal(arena, given.text);
      // Search indexes keep a passage under Gemini's name for the messages.
      if (spelling.name == "contents" && value.is(Kind::string) && !trim(value.text()).starts_with('[') &&
          !trim(value.text()).starts_with('{'))
        spelling.meaning = Meaning::context;
      // Where the answer is missing, a "text" does not stand in for it.
      const bool is_missed = spelling.meaning == Meaning::response && spelling.standing <= Standing::alias;
      if (is_set(value) || is_missed)
        entries_.push_back({name, spelling, is_set(value) ? value : jinja::none(), table.is_kept_[i]});
    } catch (const jinja::Failure& failure) {
      throw BadRecord("malformed_chat", "in " + quote(name) + ", " + failure.what());
    }
  }
  for (std::string_view others = values[table.spellings_.size()].text; !others.empty();) {
    const std::size_t end = others.find('\0');
    notes.add_unread(std::string(others.substr(0, end)));
    others.remove_prefix(end + 1);
  }
  // A request may have its settings in one of its own.
  for (std::size_t i = 0; i < entries_.size();) {
    if (!is_envelope(entries_[i], arena)) {
      ++i;
      continue;
    }
    const Entry opened = entries_[i];
    entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(i));
    open_envelope(opened, arena, notes);
  }
}

bool RecordFields::is_envelope(Entry& entry, Arena& arena) {
  bool (*is_meant)(const Data&) = is_request;
  if (entry.spelling.name == "config") {
    if (find("contents") == nullptr) return false;
    is_meant = has_settings;
  } else if (entry.spelling.meaning == Meaning::envelope) {
    if (!has(Meaning::messages) && !has(Meaning::query)) is_meant = has_prompt;
  } else if (entry.spelling.name != "input" || find("preferred_output") == nullptr) {
    // OpenAI's pairs have the request as their "input". The text of any other prompt may just show one.
    return entry.spelling.meaning == Meaning::query && is_request(entry.value);
  }
  entry.value = parsed_if(arena, entry.value, is_meant);
  return is_meant(entry.value);
}

void RecordFields::open_envelope(Entry envelope, Arena& arena, Notes& notes) {
  had_envelope_ = true;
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
    if (&entry == best || entry.spelling.meaning != meaning) continue;
    if (rank_of(entry) != rank_of(*best) && !is_summary_of(entry, *best)) continue;
    // A table's column matches each spelling that differs from its name only in underscores.
    Arena arena;
    entry.is_taken = jinja::are_equal(arena, entry.value, best->value);
    if (!entry.is_taken) rivals.emplace_back(entry.name);
  }
  if (rivals.empty()) return best;
  rivals.insert(rivals.begin(), std::string(best->name));
  const std::string usual(std::ranges::find(kFieldSpellings, meaning, &FieldSpelling::meaning)->name);
  throw BadRecord("ambiguous_fields", "any of " + quote_list(rivals) + " could be the " + usual,
                  remedy_for_rivals(meaning, usual, rivals));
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
