#pragma once
// Every name that trainers and APIs give to the parts of a chat. docs/chat-layouts.md says whose they are.

#include <cstdint>
#include <string_view>

#include "encoders/chat/conversation.h"

namespace tokenmill::chat {

/// What a record's field holds.
enum class Meaning : std::uint8_t {
  messages,
  system,
  history,
  query,
  context,
  choices,
  response,
  reasoning,
  chosen,
  rejected,
  /// Answers with scores.
  completions,
  /// Whether the answer is a desirable one.
  label,
  tools,
  rejected_tools,
  documents,
  variables,
  /// The language, for {{NAME}}.
  tag,
  /// Text that needs no template.
  segments,
  /// An object with the fields of a request.
  envelope,
  /// A part of the prompt that has no evident place in it.
  unplaced,
  /// The same for the answer. Beside a pair, it is the judge's.
  remark,
  /// In the order of Medium.
  images,
  videos,
  audios,
  rejected_images,
  rejected_videos,
  rejected_audios,
};

inline bool is_of_answer(Meaning meaning) {
  return meaning == Meaning::response || meaning == Meaning::reasoning || meaning == Meaning::remark;
}

/// Where a record has several fields of one meaning, the one that stands earliest in this list is read.
enum class Standing : std::uint8_t {
  /// By the user, with --rename.
  chosen,
  usual,
  alias,
  last_resort,
  /// As often something else, so a record may do without it.
  doubtful,
};

struct FieldSpelling {
  std::string_view name;
  Meaning meaning;
  Standing standing = Standing::alias;
};

// clang-format off
inline constexpr FieldSpelling kFieldSpellings[] = {
    {"messages", Meaning::messages, Standing::usual},
    {"conversations", Meaning::messages},
    {"conversation", Meaning::messages},
    {"contents", Meaning::messages, Standing::last_resort},

    {"system", Meaning::system, Standing::usual},
    {"system_prompt", Meaning::system},
    {"system_message", Meaning::system, Standing::last_resort},
    {"system_instruction", Meaning::system, Standing::last_resort},
    {"systemInstruction", Meaning::system, Standing::last_resort},
    {"instructions", Meaning::system, Standing::last_resort},

    {"history", Meaning::history, Standing::usual},
    {"chat_history", Meaning::history},

    {"query", Meaning::query, Standing::usual},
    {"prompt", Meaning::query},
    {"input", Meaning::query},
    {"instruction", Meaning::query},
    {"question", Meaning::query},
    {"problem", Meaning::query},
    {"inputs", Meaning::query, Standing::last_resort},
    {"text_input", Meaning::query, Standing::last_resort},
    {"message_1", Meaning::query, Standing::last_resort},

    {"context", Meaning::context, Standing::usual},
    {"contexts", Meaning::context},
    {"passage", Meaning::context},
    {"paragraph", Meaning::context},
    {"article", Meaning::context},
    {"document", Meaning::context},
    {"dialogue", Meaning::context},
    {"choices", Meaning::choices, Standing::usual},

    {"response", Meaning::response, Standing::usual},
    {"answer", Meaning::response},
    {"output", Meaning::response},
    {"targets", Meaning::response},
    {"target", Meaning::response},
    {"answer_key", Meaning::response},
    {"answers", Meaning::response},
    {"solution", Meaning::response},
    {"completion", Meaning::response},
    {"content", Meaning::response},
    {"text", Meaning::response, Standing::last_resort},
    {"outputs", Meaning::response, Standing::last_resort},
    {"message_2", Meaning::response, Standing::last_resort},
    {"generation", Meaning::response, Standing::doubtful},
    {"summary", Meaning::response, Standing::doubtful},

    {"reasoning", Meaning::reasoning, Standing::usual},
    {"reasoning_content", Meaning::reasoning},
    {"thinking", Meaning::reasoning},
    {"thought", Meaning::reasoning},
    {"cot", Meaning::reasoning},
    {"complex_cot", Meaning::reasoning},
    {"chain_of_thought", Meaning::reasoning},

    {"options", Meaning::unplaced},
    {"background", Meaning::unplaced},
    {"rationale", Meaning::remark},
    {"explanation", Meaning::remark},
    {"reflection", Meaning::remark},
    {"corrected", Meaning::remark},
    {"revision", Meaning::remark},
    {"tool_calls", Meaning::unplaced},
    {"previous_response_id", Meaning::unplaced},

    {"chosen", Meaning::chosen, Standing::usual},
    {"chosen_messages", Meaning::chosen},
    {"chosen_response", Meaning::chosen},
    {"preferred_output", Meaning::chosen},
    {"rejected", Meaning::rejected, Standing::usual},
    {"rejected_messages", Meaning::rejected},
    {"rejected_response", Meaning::rejected},
    {"non_preferred_output", Meaning::rejected},
    {"completions", Meaning::completions, Standing::doubtful},
    {"kto_tag", Meaning::label, Standing::usual},
    {"label", Meaning::label, Standing::doubtful},

    {"tools", Meaning::tools, Standing::usual},
    {"functions", Meaning::tools},
    {"rejected_tools", Meaning::rejected_tools, Standing::usual},
    {"documents", Meaning::documents, Standing::usual},
    {"chat_template_kwargs", Meaning::variables, Standing::usual},
    {"tag", Meaning::tag, Standing::doubtful},
    {"segments", Meaning::segments, Standing::doubtful},
    {"body", Meaning::envelope, Standing::doubtful},
    {"request", Meaning::envelope, Standing::doubtful},
    {"params", Meaning::envelope, Standing::doubtful},
    {"config", Meaning::envelope, Standing::doubtful},

    {"images", Meaning::images, Standing::usual},
    {"image", Meaning::images},
    {"videos", Meaning::videos, Standing::usual},
    {"video", Meaning::videos},
    {"audios", Meaning::audios, Standing::usual},
    {"audio", Meaning::audios},
    {"rejected_images", Meaning::rejected_images, Standing::usual},
    {"rejected_videos", Meaning::rejected_videos, Standing::usual},
    {"rejected_audios", Meaning::rejected_audios, Standing::usual},
};
// clang-format on

struct RoleSpelling {
  std::string_view name;
  Role role;
  /// What a template gets. Empty for a message that holds tool calls.
  std::string_view usual;
};

/// The first four are in the order of Role.
inline constexpr RoleSpelling kRoleSpellings[] = {{"system", Role::system, "system"},
                                                  {"user", Role::user, "user"},
                                                  {"assistant", Role::assistant, "assistant"},
                                                  {"tool", Role::tool, "tool"},
                                                  {"developer", Role::system, "developer"},
                                                  {"human", Role::user, "user"},
                                                  {"gpt", Role::assistant, "assistant"},
                                                  {"bot", Role::assistant, "assistant"},
                                                  {"model", Role::assistant, "assistant"},
                                                  {"ai", Role::assistant, "assistant"},
                                                  {"function_call", Role::assistant, ""},
                                                  {"tool_call", Role::assistant, ""},
                                                  {"function", Role::tool, "tool"},
                                                  {"function_response", Role::tool, "tool"},
                                                  {"tool_response", Role::tool, "tool"},
                                                  {"observation", Role::tool, "tool"},
                                                  {"observations", Role::tool, "tool"},
                                                  {"ipython", Role::tool, "ipython"}};

// The members of a message, or of one of its parts. The first that is set counts.
inline constexpr std::string_view kRoleKeys[] = {"role", "from"};
inline constexpr std::string_view kContentKeys[] = {"content", "value", "parts", "text", "refusal"};
inline constexpr std::string_view kPartTextKeys[] = {"text", "value", "content", "refusal"};
inline constexpr std::string_view kArgumentKeys[] = {"input", "arguments", "parameters", "args"};
inline constexpr std::string_view kSchemaKeys[] = {"parameters", "input_schema", "inputSchema",
                                                   "parametersJsonSchema", "parameters_json_schema"};
inline constexpr std::string_view kDeclarationKeys[] = {"functionDeclarations", "function_declarations"};

// The ways to say what is trained. A replica reads only the first switch.
inline constexpr std::string_view kSwitchKeys[] = {"loss", "train", "training"};
inline constexpr std::string_view kMaskKeys[] = {"masked"};
inline constexpr std::string_view kScaleKeys[] = {"loss_scale", "loss_weight", "weight"};
/// Lists of character ranges, for the content and for the reasoning.
inline constexpr std::string_view kSpanKeys[] = {"train_detail", "training_detail"};
inline constexpr std::string_view kReasoningSpanKeys[] = {"reasoning_train_detail",
                                                          "reasoning_training_detail"};

enum class PartKind : std::uint8_t { text, reasoning, hidden_reasoning, call, result, document, file };

/// A part's "type" or, as Gemini's parts have none, the member that holds its value.
struct PartSpelling {
  std::string_view name;
  PartKind kind;
};

inline constexpr PartSpelling kPartSpellings[] = {{"text", PartKind::text},
                                                  {"input_text", PartKind::text},
                                                  {"output_text", PartKind::text},
                                                  {"refusal", PartKind::text},
                                                  {"reasoning", PartKind::reasoning},
                                                  {"thinking", PartKind::reasoning},
                                                  {"reasoning_text", PartKind::reasoning},
                                                  {"summary_text", PartKind::reasoning},
                                                  {"redacted_thinking", PartKind::hidden_reasoning},
                                                  {"tool_call", PartKind::call},
                                                  {"tool_use", PartKind::call},
                                                  {"functionCall", PartKind::call},
                                                  {"function_call", PartKind::call},
                                                  {"tool_result", PartKind::result},
                                                  {"tool_response", PartKind::result},
                                                  {"functionResponse", PartKind::result},
                                                  {"function_response", PartKind::result},
                                                  {"document", PartKind::document},
                                                  {"file", PartKind::document},
                                                  {"input_file", PartKind::document},
                                                  {"inlineData", PartKind::file},
                                                  {"inline_data", PartKind::file},
                                                  {"fileData", PartKind::file},
                                                  {"file_data", PartKind::file}};

}  // namespace tokenmill::chat
