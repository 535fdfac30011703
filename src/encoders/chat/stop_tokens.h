#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "records/record.h"
#include "tokenmill/chat.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

/// The tokens at which the model's generation ends.
struct StopTokens {
  /// Throws TokenizerError.
  StopTokens(const Tokenizer& tokenizer, const ChatOptions& options);

  /// Those of --end-of-turn, and then those of the model's generation config.
  std::vector<std::string> named;
  /// The tokenizer's, or empty.
  std::string eos;
};

/// For an answer that nothing would teach to stop. `next` is what the template writes after it, if that is a
/// marker.
BadRecord ask_for_stop(std::string_view next);

}  // namespace tokenmill::chat
