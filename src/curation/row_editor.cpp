#include "curation/row_editor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "tokenmill/error.h"

namespace tokenmill::curation {

void RowEditor::check(const Corpus& corpus, std::string_view user) {
  const Manifest& manifest = corpus.manifest();
  const auto follows_ids = [&](const Column& column) { return column.index == manifest.columns[0].name; };
  if (manifest.traits.row_type != RowType::document || std::ranges::any_of(manifest.columns, follows_ids)) {
    throw DatasetError(fmt::format("{} removes lines, but the rows of {} are no plain documents", user,
                                   printable(shown_location(corpus.members()[0].location))),
                       "Chats, prompts, proteins and rows with labels can only be kept or dropped whole.");
  }
  corpus.require_exact_text(user);
}

RowEditor::RowEditor(const Corpus& corpus)
    : corpus_(corpus),
      options_{corpus.manifest().build["options"]["split_special_tokens"].bool_or(
          corpus.tokenizer().splits_special_tokens())},
      stored_(corpus.manifest().columns[0]) {}

std::string_view RowEditor::encode(std::string_view text) {
  const AddedIds& added = corpus_.manifest().added;
  // A row that was truncated inside a character decodes with this at its end.
  constexpr std::string_view kReplacement = "\uFFFD";
  if (text.ends_with(kReplacement) && !corpus_.manifest().build["options"]["max_length"].is_null())
    text.remove_suffix(kReplacement.size());
  ids_.clear();
  ids_.append(added.prefix);
  corpus_.tokenizer().engine().encode(text, ids_, options_);
  ids_.append(added.suffix);
  stored_.rewind({});
  stored_.append_ids(ids_.span());
  return stored_.data();
}

}  // namespace tokenmill::curation
