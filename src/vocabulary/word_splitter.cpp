#include "vocabulary/word_splitter.h"

#include <type_traits>

#include "tokenizer/text/byte_alphabet.h"
#include "vocabulary/bases.h"

namespace tokenmill::vocabulary {
namespace {

/// With a real model, the plan might also cut wherever no merge of that model joins.
Tokenizer with_empty_model(Stages stages, std::set<std::string> left_out) {
  for (const AddedToken& token : stages.added_tokens) left_out.erase(token.content);
  for (const std::string& token : left_out)
    stages.added_tokens.push_back({.content = token, .special = true});
  ModelSpec model;
  model.options = Json::object({{"type", "BPE"}});
  stages.post_processor = stages.decoder = Json();
  return Tokenizer(
      std::make_shared<TokenizerEngine>(make_model(std::move(model)), std::move(stages), TokenizerSource()));
}

}  // namespace

WordSplitter::WordSplitter(const Recipe& recipe, bool splits_at_spaces, const std::set<std::string>& left_out)
    : tokenizer_(with_empty_model(recipe.stages, left_out)),
      space_(unsplit_space(recipe.stages)),
      spans_words_(!space_.empty() && !splits_at_spaces) {
  if (gives_bytes()) space_ = byte_alphabet::read(space_).value_or("");
  if (!splits_at_spaces) space_.clear();
}

void WordSplitter::cut_before_spaces(std::string_view text, OnWord take) const {
  while (!space_.empty()) {
    // A run of spaces stays with the word after it.
    std::size_t letters = 0;
    while (text.substr(letters).starts_with(space_)) letters += space_.size();
    const std::size_t end = text.find(space_, letters);
    if (end == std::string_view::npos) break;
    take(text.substr(0, end));
    text.remove_prefix(end);
  }
  take(text);
}

void WordSplitter::for_each_word(std::string_view piece, OnWord take) const {
  run_steps(tokenizer_.engine().plan().on_miss, Text{piece}, [&](const Text& word) { take(word.bytes); });
}

void WordSplitter::split(std::string_view text, OnWord take) const {
  for_each_piece(text, [&]<typename Pieces>(const Pieces& pieces) {
    if constexpr (std::is_same_v<Pieces, Window>) {
      for (std::size_t i = 0; i < pieces.piece_count; ++i)
        for_each_word({pieces.bytes + pieces.bounds[i], pieces.bytes + pieces.bounds[i + 1]}, take);
    } else {
      for_each_word(pieces, take);
    }
  });
}

}  // namespace tokenmill::vocabulary
