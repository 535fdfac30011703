#include "encoders/chat/losses.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/require.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

constexpr std::string_view kLossNames[] = {"fields", "messages", "reasoning", "tools"};
constexpr const char* kLossCounts[] = {"fields_left_out", "messages_left_out", "reasoning_left_out",
                                       "tools_left_out"};

}  // namespace

LossPolicy::LossPolicy(const ChatOptions& options) {
  for (const std::string& name : options.accept_loss) {
    const auto* found = std::ranges::find(kLossNames, name);
    require(name == "all" || found != std::end(kLossNames),
            "there is no loss " + quote(name) +
                " for ‹--accept-loss›; use fields, messages, reasoning, tools or all");
    name == "all" ? accepted_.fill(true) : void(accepted_[found - kLossNames] = true);
  }
  if (options.replica) accepted_.fill(true);
}

void LossPolicy::settle(Loss loss, const std::string& cause, const std::string& remedy, Notes& notes) const {
  const auto kind = static_cast<std::size_t>(loss);
  if (!accepts(loss)) {
    throw BadRecord(kLossCounts[kind], cause,
                    fmt::format("{}, or do without it with ‹--accept-loss {}›", remedy, kLossNames[kind]));
  }
  notes.add(kLossCounts[kind]);
}

void LossPolicy::settle(const LeftOut& left_out, Notes& notes) const {
  std::string cause = "the chat template leaves out " + std::string(left_out.what);
  if (left_out.message != LeftOut::kNoMessage) cause += fmt::format(" of message {}", left_out.message + 1);
  if (!left_out.sample.empty()) cause += ": " + quote(left_out.sample, 60);
  settle(left_out.loss, cause, "Use a template that writes it (‹--chat-template›)", notes);
}

}  // namespace tokenmill::chat
