#include "cli/chat_flags.h"

#include <tuple>

#include "base/printable.h"

namespace tokenmill::cli {
namespace {

Setter assign(std::map<std::string, std::string>& target) {
  return [&target](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == text.npos)
      throw std::invalid_argument(quote(text) + " is not of the form NAME=VALUE");
    target[text.substr(0, equals)] = text.substr(equals + 1);
  };
}

template <typename Enum, typename Target>
Setter choose(Target& target, const std::vector<std::string>& choices) {
  return [&target, choices](const std::string& text) {
    target = static_cast<Enum>(parse_choice(text, choices));
  };
}

}  // namespace

std::vector<Flag> chat_flags(ChatOptions& options) {
  return {
      {"--chat-template", "NAME|FILE", "chat: such as qwen2_5, or a file [default: the model's own]",
       store(options.chat_template)},
      {"--template-variable", "NAME=VALUE", "chat: such as enable_thinking=false; may be repeated",
       assign(options.template_variables), Flag::repeated},
      {"--train", "all|last|everything",
       "chat: every answer, the last turn's, or all tokens [default: answers outside the prompt]",
       choose<ChatOptions::Train>(options.train, {"all", "last", "everything"})},
      {"--row-per-answer", "", "chat: one row for each answer, with all that came before it",
       turn(options.row_per_answer, true)},
      {"--pairs", "", "chat: store the chosen and the rejected side of preference pairs",
       turn(options.pairs, true)},
      {"--unpaired", "", "chat: keep undesirable answers too, and store each record's label (KTO)",
       turn(options.unpaired, true)},
      {"--accept-loss", "fields|messages|reasoning|tools|all",
       "chat: keep a record whose row lacks these; may be repeated", collect(options.accept_loss),
       Flag::repeated},
      {"--replica", "", "chat: the rows of transformers or ms-swift, even where they are wrong",
       turn(options.replica, true)},
      {"--loss-scale", "", "chat: store the messages' weights as a column", turn(options.loss_scale, true)},
      {"--weigh", "RULE", "chat, named template: such as hermes or react; may be repeated",
       collect(options.weigh), Flag::repeated},
      {"--swift-version", "2.6.1|3.0.0|3.10.0|4.5.2",
       "chat, named template: the ms-swift to reproduce [default: 4.5.2]",
       choose<ChatOptions::SwiftVersion>(options.swift_version, {"2.6.1", "3.0.0", "3.10.0", "4.5.2"})},
      {"--too-long", "drop|cut|cut-left|turns|split",
       "chat: what becomes of a row above --max-length [default: drop]",
       choose<ChatOptions::TooLong>(options.too_long, {"drop", "cut", "cut-left", "turns", "split"})},
      {"--end-of-turn", "TOKEN", "chat: a stop, for a template that writes none; may be repeated",
       collect(options.end_of_turn), Flag::repeated},
      {"--rename", "OLD=NEW", "chat: read a field under another name; may be repeated",
       assign(options.rename), Flag::repeated},
      {"--parse-arguments", "", "chat: read arguments as JSON even for a template that takes text",
       turn(options.parse_arguments, true)},
      {"--model-name", "TEXT", "chat: replaces {{NAME}}; twice for Chinese and English",
       collect(options.model_name), Flag::repeated},
      {"--model-author", "TEXT", "chat: replaces {{AUTHOR}} likewise", collect(options.model_author),
       Flag::repeated},
      {"--media", "FAMILY", "chat: qwen2_vl, qwen2_5_vl, llava1_5 or qwen2_audio [default: the model's]",
       store(options.media)},
      {"--media-dir", "DIR", "chat: where relative paths of media start [default: .]",
       store(options.media_dir)},
      {"--media-setting", "NAME=VALUE", "chat: such as max_pixels=200704 or fps=2; may be repeated",
       assign(options.media_settings), Flag::repeated},
      {"--media-hook", "FILE:FUNCTION", "chat: Python code that gives each medium's tokens",
       store(options.media_hook)},
  };
}

void add_chat_plugins(BuildOptions& options, const Plugins& plugins) {
  options.jinja_fallback = plugins.jinja_fallback;
  options.media_reader = plugins.read_media;
  if (options.chat.media_hook.empty()) return;
  if (!plugins.load_media_hook)
    throw std::invalid_argument("--media-hook needs the command that pip installs");
  std::tie(options.media_hook, options.chat.media_hook) = plugins.load_media_hook(options.chat.media_hook);
}

}  // namespace tokenmill::cli
