#include "encoders/chat/named/built_in.h"

#include <algorithm>

#include "base/near_names.h"
#include "base/printable.h"

namespace tokenmill::chat::named {
namespace {

// The names and the cuts between pieces are ms-swift's. The texts are those that the models were trained on;
// docs/named-templates.md credits their sources.
constexpr std::string_view kBuiltIn = R"json({
"chatml": {
  "system_prefix": "<|im_start|>system\n{{SYSTEM}}<|im_end|>\n",
  "prompt": "<|im_start|>user\n{{QUERY}}<|im_end|>\n<|im_start|>assistant\n",
  "chat_sep": "<|im_end|>\n",
  "suffix": "<|im_end|>\n",
  "auto_add_bos": true
},
"qwen": {
  "base": "chatml",
  "default_system": "You are a helpful assistant.",
  "auto_add_bos": false,
  "stop_words": ["<|endoftext|>"],
  "agent_template": "hermes"
},
"qwen2_5": {
  "base": "qwen",
  "default_system": "You are Qwen, created by Alibaba Cloud. You are a helpful assistant."
},
"qwen3_nothinking": {"base": "qwen", "default_system": null},
"qwen3_thinking": {"base": "qwen3_nothinking", "is_thinking": true, "thinking_prefix": "<think>\n"},
"qwen3": {"base": "qwen3_nothinking", "is_thinking": true, "non_thinking_prefix": "<think>\n\n</think>\n\n"},
"qwen2_vl": {
  "base": "qwen",
  "media": {
    "family": "qwen2_vl",
    "image": "<|vision_start|><|image_pad|><|vision_end|>",
    "video": "<|vision_start|><|video_pad|><|vision_end|>"
  }
},
"qwen2_5_vl": {
  "base": "qwen",
  "media": {
    "family": "qwen2_5_vl",
    "image": "<|vision_start|><|image_pad|><|vision_end|>",
    "video": "<|vision_start|><|video_pad|><|vision_end|>"
  }
},
"qwen2_audio": {
  "base": "qwen",
  "media": {"family": "qwen2_audio", "audio": "Audio {{NUMBER}}: <|audio_bos|><|AUDIO|><|audio_eos|>\n"}
},
"minicpmv2_6": {"base": "qwen", "media": {"family": "minicpmv2_6", "image": "{{MEDIA}}", "video": "{{MEDIA}}"}},
"mplug_owl3": {
  "base": "qwen3_nothinking",
  "prefix": "<|im_start|>system\n<|im_end|>\n",
  "agent_template": null,
  "media": {"family": "mplug_owl3", "image": "{{MEDIA}}\n", "video": "{{MEDIA}}\n"}
},
"emu3_chat": {
  "prefix": [["bos_token_id"], "{{SYSTEM}}"],
  "prompt": " User: {{QUERY}}. Assistant:",
  "chat_sep": [["eos_token_id"]],
  "default_system": "You are a helpful assistant.",
  "media": {"family": "emu3_chat", "image": "{{MEDIA}}"}
},
"llama": {
  "prefix": "<s>[INST] ",
  "system_prefix": "<s>[INST] <<SYS>>\n{{SYSTEM}}\n<</SYS>>\n\n",
  "prompt": "{{QUERY}} [/INST]",
  "chat_sep": "</s><s>[INST] ",
  "suffix": "</s>",
  "default_system": "You are a helpful, respectful and honest assistant. Always answer as helpfully as possible, while being safe. Your answers should not include any harmful, unethical, racist, sexist, toxic, dangerous, or illegal content. Please ensure that your responses are socially unbiased and positive in nature.\n\nIf a question does not make any sense, or is not factually coherent, explain why instead of answering something not correct. If you don't know the answer to a question, please don't share false information."
},
"llama3": {
  "prefix": "<|begin_of_text|>",
  "system_prefix": "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\n{{SYSTEM}}<|eot_id|>",
  "prompt": "<|start_header_id|>user<|end_header_id|>\n\n{{QUERY}}<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
  "chat_sep": "<|eot_id|>",
  "suffix": "<|eot_id|>",
  "agent_template": "llama3"
},
"llava1_5_hf": {
  "prefix": "<s>",
  "system_prefix": "<s>{{SYSTEM}}\n",
  "prompt": "USER: {{QUERY}}\nASSISTANT:",
  "chat_sep": "</s>",
  "suffix": "</s>",
  "media": {"family": "llava1_5", "image": "<image>\n"}
},
"swift_default": {
  "system_prefix": "{{SYSTEM}}\n\n",
  "prompt": "### Human:\n{{QUERY}}\n\n### Assistant:\n",
  "chat_sep": "\n\n",
  "default_system": "You are a helpful assistant.",
  "auto_add_bos": true
},
"generation": {"system_prefix": [], "prompt": "{{QUERY}}", "auto_add_bos": true}
})json";

const Json& all_built_in() {
  static const Json all = Json::parse(kBuiltIn);
  return all;
}

}  // namespace

std::optional<Json> find_built_in(std::string_view name) {
  if (!all_built_in().contains(name)) return std::nullopt;
  return with_base(all_built_in()[name]);
}

std::vector<std::string> built_in_names() {
  std::vector<std::string> names;
  for (const auto& [name, fields] : all_built_in().as_object()) names.push_back(name);
  return names;
}

std::string suggest_template(std::string_view name, std::vector<std::string> names) {
  const auto digits_of = [](std::string text) {
    std::erase_if(text, [](char c) { return c < '0' || c > '9'; });
    return text;
  };
  const std::string digits = digits_of(std::string(name));
  std::erase_if(names, [&](const std::string& other) { return digits_of(other) != digits; });
  return suggest(name, names);
}

bool is_built_in_for(std::string_view name, const SwiftBehaviour& swift) {
  constexpr std::pair<std::string_view, std::string_view> kOthers[] = {
      {"2.6.1", "llava1_5_hf"}, {"2.6.1", "mplug_owl3"}, {"3.0.0", "llava1_5_hf"}};
  return std::ranges::count(kOthers, std::pair(swift.name, name)) == 0;
}

Json with_base(const Json& fields) {
  if (fields["base"].is_null()) return fields;
  const std::string& name = fields["base"].as_string();
  const std::optional<Json> base = find_built_in(name);
  if (!base)
    throw JsonError("its base " + quote(name) + " is not built in" +
                    suggest_template(name, built_in_names()));
  Json all = fields;
  all.erase("base");
  for (const auto& [key, value] : base->as_object()) {
    if (!all.contains(key)) all.set(key, value);
  }
  return all;
}

}  // namespace tokenmill::chat::named
