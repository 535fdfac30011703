#pragma once

#include <filesystem>
#include <string>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/media/processor.h"
#include "encoders/row_options.h"

namespace tokenmill::chat {

/// Gives each image, video and sound its run of tokens. Threads may share one.
class MediaExpander {
 public:
  /// `style` is the format's, and must outlive this. Throws TokenizerError and std::invalid_argument.
  MediaExpander(const Tokenizer& tokenizer, const ChatOptions& options, const ChatServices& services,
                const MediaStyle* style);

  /// Whether a row can have media at all.
  bool takes_any() const { return processor_.family != nullptr || hook_; }
  /// Whether the model is known to take the medium, and its tokens can be found.
  bool takes(Medium medium) const;
  /// All that changes the rows, apart from the files themselves.
  /// The option's value, or that of the model's processor.
  const std::string& family() const { return family_; }

  /// Before the format sees a conversation: places its media, and finds what each becomes. `file_log` may be
  /// null. Throws BadRecord.
  void prepare(Conversation& conversation, Arena& arena, std::string* file_log) const;
  /// Puts the runs in the place of the row's placeholders. Throws BadRecord.
  void expand(const RowRequest& request, Row& row) const;

 private:
  void check_taken(Medium medium) const;
  void plan(Medium medium, std::size_t index, MediaItem& item, Arena& arena, std::string* file_log) const;
  void ask_hook(const std::vector<MediaFile>& files, std::size_t index, MediaItem& item, Arena& arena) const;
  void count(const std::vector<MediaFile>& files, MediaItem& item, Arena& arena) const;

  Tokenizer tokenizer_;
  const MediaStyle* style_;
  std::string family_;
  Processor processor_;
  std::filesystem::path folder_;
  MediaReader reader_;
  MediaHook hook_;
};

}  // namespace tokenmill::chat
