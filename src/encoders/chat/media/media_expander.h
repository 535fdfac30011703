#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/media/processor.h"
#include "encoders/chat/media/transformers_processor.h"
#include "encoders/row_options.h"

namespace tokenmill::chat {

/// Gives each image, video and sound its run of tokens. Threads may share one.
class MediaExpander {
 public:
  /// `style` is the format's, and must outlive this. Throws TokenizerError and std::invalid_argument.
  MediaExpander(const Tokenizer& tokenizer, const ChatOptions& options, const ChatServices& services,
                const MediaStyle* style);

  /// Whether a row can have media at all.
  bool takes_any() const { return processor_.takes_any() || hook_; }
  /// Whether the model is known to take the medium, and its tokens can be found without transformers.
  bool takes(Medium medium) const;
  /// All that changes the rows, apart from the options and the files.
  std::string identity() const;

  /// Before the format sees a conversation: places its media, and reads their headers. `file_log` may be
  /// null. Throws BadRecord.
  void prepare(Conversation& conversation, Arena& arena, std::string* file_log) const;
  /// The format's row, with the runs in the place of the placeholders. Throws BadRecord.
  Row encode(const ChatFormat& format, const RowRequest& request) const;

 private:
  bool is_left_to_transformers(Medium medium) const;
  /// Throws BadRecord if the medium cannot be taken.
  std::string placeholder_for(Medium medium) const;
  void plan(MediaItem& item, const std::string& placeholder, Arena& arena, std::string* file_log) const;
  void write_tag(MediaItem& item, Arena& arena) const;
  void ask_hook(MediaItem& item) const;
  void read_headers(MediaItem& item) const;

  Tokenizer tokenizer_;
  const MediaStyle* style_;
  std::string family_;
  Processor processor_;
  std::filesystem::path folder_;
  MediaReader reader_;
  MediaHook hook_;
  /// Null unless a medium is left to it.
  std::shared_ptr<const TransformersProcessor> transformers_;
};

}  // namespace tokenmill::chat
