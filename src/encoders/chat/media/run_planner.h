#pragma once

#include <memory>
#include <span>
#include <vector>

#include "encoders/chat/media/media_rows.h"
#include "encoders/chat/media/processor.h"
#include "encoders/chat/media/transformers_processor.h"

namespace tokenmill::chat {

/// Finds what the media of one row become. That may depend on what else the row has. All throw BadRecord.
class RunPlanner {
 public:
  /// `items` are in the conversation's order. All arguments must outlive this.
  RunPlanner(const Tokenizer& tokenizer, const Processor& processor, std::span<const MediaItem* const> items,
             bool is_named);

  /// Takes the ids that a hook has given each item.
  void take_hooked();
  /// By the family's rules.
  void count();
  /// For a named template, which has each medium's text encoded on its own.
  void ask_alone(const TransformersProcessor& transformers);
  /// For a Jinja template: what is to change in its text, by the rules or else as transformers says.
  std::vector<TextEdit> edits_for(const TracedChat& chat, const TransformersProcessor* transformers);
  /// Puts the runs into the row that was made with those edits, or with none.
  void insert_into(Row& row);

 private:
  MediaShape shape_of(const MediaItem& item, const MediaRecipe& recipe) const;
  void count_one(std::size_t i, const MediaRecipe& recipe, std::size_t index);
  std::vector<TextEdit> ask_in_place(const TracedChat& chat, const TransformersProcessor& transformers);
  std::vector<TextEdit> write_in_place(const TracedChat& chat);
  void add_tokens(std::uint64_t count);

  const Tokenizer& tokenizer_;
  const Processor& processor_;
  std::span<const MediaItem* const> items_;
  bool is_named_;
  MediaHeader longest_sound_;
  std::uint64_t tokens_ = 0;
  // By item.
  std::vector<PlannedRun> runs_;
  std::vector<MediaText> texts_;
  /// The item of each edit.
  std::vector<std::size_t> edited_;
};

}  // namespace tokenmill::chat
