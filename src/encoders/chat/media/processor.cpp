#include "encoders/chat/media/processor.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/conversation.h"
#include "tokenizer/engine.h"
#include "tokenizer/loaders/model_files.h"

namespace tokenmill::chat {
namespace {

using Rule = MediaFamily::Rule;

constexpr MediaFamily kFamilies[] = {
    {"qwen2_vl", "Qwen2VLProcessor", Rule::qwen_vision, {"<|image_pad|>", "<|video_pad|>", ""}},
    {"qwen2_5_vl", "Qwen2_5_VLProcessor", Rule::qwen_vision, {"<|image_pad|>", "<|video_pad|>", ""}},
    {"llava1_5", "LlavaProcessor", Rule::llava, {"<image>", "", ""}},
    {"qwen2_audio", "Qwen2AudioProcessor", Rule::qwen_audio, {"", "", "<|AUDIO|>"}}};

/// Products of two such numbers are still exact in a double.
constexpr double kLargestSetting = 1e12;

/// transformers 5 nests each part in the processor's file, and earlier versions gave each a file.
Json part_config(const Tokenizer& tokenizer, std::string_view part) {
  if (Json nested = read_model_file(tokenizer, "processor_config.json")[part]; nested.is_object())
    return nested;
  Json own = part == "video_processor" ? read_model_file(tokenizer, "video_preprocessor_config.json")
                                       : Json::object();
  return own.as_object().empty() ? read_model_file(tokenizer, "preprocessor_config.json") : own;
}

void take_number(const Json& config, std::string_view key, double& target) {
  if (config[key].is_null()) return;
  target = config[key].as_number();
  if (!(target > 0 && target <= kLargestSetting)) throw JsonError(std::string(key) + " is out of range");
}

void read_vision(const Json& config, bool as_swift, Processor::Vision& vision, std::string& unsupported) {
  take_number(config, "patch_size", vision.patch);
  take_number(config, "merge_size", vision.merge);
  take_number(config, "temporal_patch_size", vision.frames_per_step);
  if (as_swift) {
    // qwen-vl-utils resizes for these alone.
    if (vision.patch != 14 || vision.merge != 2 || vision.frames_per_step != 2)
      unsupported = "its patch sizes";
    return;
  }
  if (!config["do_resize"].bool_or(true)) unsupported = "do_resize=false";
  take_number(config["size"], "shortest_edge", vision.min_pixels);
  take_number(config["size"], "longest_edge", vision.max_pixels);
  take_number(config, "min_pixels", vision.min_pixels);
  take_number(config, "max_pixels", vision.max_pixels);
}

void read_qwen_vision(const Tokenizer& tokenizer, Processor& processor) {
  constexpr double kVideoTokens = 128'000;
  const Json video = part_config(tokenizer, "video_processor");
  read_vision(part_config(tokenizer, "image_processor"), processor.is_swift, processor.image,
              processor.unsupported);
  read_vision(video, processor.is_swift, processor.video, processor.unsupported);
  if (processor.is_swift) {
    processor.image.max_pixels = 16'384 * 784;
    processor.fps = 2;
    processor.video_tokens = kVideoTokens;
    return;
  }
  take_number(video, "min_frames", processor.min_frames);
  take_number(video, "max_frames", processor.max_frames);
  if (video["do_sample_frames"].bool_or(false)) {
    take_number(video, "fps", processor.fps);
    take_number(video, "num_frames", processor.frames);
  }
  if (video["cap_pixels_per_frame"].bool_or(false))
    take_number(video, "max_video_tokens", processor.video_tokens = kVideoTokens);
}

void read_llava(const Tokenizer& tokenizer, Processor& processor) {
  const Json image = part_config(tokenizer, "image_processor");
  if (!image["do_center_crop"].bool_or(true)) processor.unsupported = "do_center_crop=false";
  const bool is_square = image["crop_size"].is_number();
  take_number(is_square ? image : image["crop_size"], is_square ? "crop_size" : "height", processor.crop[0]);
  take_number(is_square ? image : image["crop_size"], is_square ? "crop_size" : "width", processor.crop[1]);
  const Json own = read_model_file(tokenizer, "processor_config.json");
  if (own["patch_size"].is_null()) return;
  take_number(own, "patch_size", processor.image.patch);
  const Json& extra = own["num_additional_image_tokens"];
  processor.extra_tokens = (extra.is_null() ? 0 : static_cast<double>(extra.as_count())) -
                           (own["vision_feature_select_strategy"] == Json("default") ? 1 : 0);
}

void read_audio(const Tokenizer& tokenizer, Processor& processor) {
  const Json audio = part_config(tokenizer, "feature_extractor");
  take_number(audio, "sampling_rate", processor.sampling_rate);
  take_number(audio, "hop_length", processor.hop);
  take_number(audio, "chunk_length", processor.seconds);
}

double parse_setting(const std::string& name, std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool is_whole = name == "fps" || number == std::floor(number);
  if (error != std::errc() || end != text.end() || !(number > 0 && number <= kLargestSetting) || !is_whole) {
    throw std::invalid_argument("the media setting " + name + " must be a " +
                                (name == "fps" ? "" : "whole ") + "number above 0, not " + quote(text));
  }
  return number;
}

void apply_settings(const std::map<std::string, std::string>& settings, Processor& processor) {
  std::map<std::string, double*> numbers;
  if (processor.family != nullptr && processor.family->rule == Rule::qwen_vision) {
    numbers = {{"min_pixels", &processor.image.min_pixels},
               {"max_pixels", &processor.image.max_pixels},
               {"video_min_pixels", &processor.video.min_pixels},
               {"video_max_pixels", &processor.video.max_pixels},
               {"fps", &processor.fps},
               {"min_frames", &processor.min_frames},
               {"max_frames", &processor.max_frames}};
    if (processor.is_swift) numbers["shrink_to_pixels"] = &processor.shrink_to_pixels;
  }
  std::vector<std::string> names;
  names.reserve(numbers.size() + std::size(kAllMedia));
  for (const auto& [name, target] : numbers) names.push_back(name);
  for (const Medium medium : processor.is_swift ? std::span<const Medium>() : kAllMedia) {
    const std::string& name = names.emplace_back(std::string(kMediumNames[index_of(medium)]) + "_token");
    if (settings.contains(name)) processor.tokens[index_of(medium)] = settings.at(name);
  }
  for (const auto& [name, text] : settings) {
    if (std::ranges::count(names, name) == 0) {
      throw std::invalid_argument("there is no media setting " + quote(name) +
                                  " for this model and template" +
                                  (names.empty() ? "" : "; there are " + quote_list(names)));
    }
    if (numbers.contains(name)) *numbers[name] = parse_setting(name, text);
  }
  if (settings.contains("fps")) processor.frames = 0;
  for (Processor::Vision* vision : {&processor.image, &processor.video}) {
    // ms-swift turns its limits into whole tokens.
    for (double* pixels : {&vision->min_pixels, &vision->max_pixels})
      *pixels = processor.is_swift ? std::floor(*pixels / 784) * 784 : *pixels;
  }
  if (processor.is_swift && processor.image.min_pixels > processor.image.max_pixels)
    throw std::invalid_argument("the media setting max_pixels is below min_pixels");
}

}  // namespace

const MediaFamily* find_media_family(std::string_view name) {
  const auto* found = std::ranges::find(kFamilies, name, &MediaFamily::name);
  return found == std::end(kFamilies) ? nullptr : found;
}

std::string media_family_names() {
  std::string names;
  for (const MediaFamily& family : kFamilies) (names += names.empty() ? "" : ", ") += family.name;
  return names;
}

std::string own_media_family(const Tokenizer& tokenizer) {
  const Json whole = read_model_file(tokenizer, "processor_config.json");
  const Json part = read_model_file(tokenizer, "preprocessor_config.json");
  // A tokenizer that was saved alone still names its processor, but has lost the limits.
  if (whole.as_object().empty() && part.as_object().empty()) return {};
  for (const Json& config : {whole, part, tokenizer.engine().source().config}) {
    if (!config["processor_class"].is_string()) continue;
    const std::string& name = config["processor_class"].as_string();
    const auto* found = std::ranges::find(kFamilies, name, &MediaFamily::processor_class);
    return found == std::end(kFamilies) ? name : std::string(found->name);
  }
  return {};
}

std::optional<std::string> processor_template(const Tokenizer& tokenizer) {
  if (find_media_family(own_media_family(tokenizer)) == nullptr) return std::nullopt;
  for (const char* name : {"processor_config.json", "chat_template.json"}) {
    if (const Json source = read_model_file(tokenizer, name)["chat_template"]; source.is_string())
      return source.as_string();
  }
  return std::nullopt;
}

Processor::Processor(const Tokenizer& tokenizer, const MediaFamily* built_in, bool as_swift,
                     const std::map<std::string, std::string>& settings)
    : family(built_in), is_swift(as_swift) {
  try {
    for (const Medium medium : kAllMedia) {
      const std::size_t i = index_of(medium);
      const Json& named = tokenizer.engine().source().config[std::string(kMediumNames[i]) + "_token"];
      if (family != nullptr) tokens[i] = family->tokens[i];
      if (named.is_string() && !as_swift && (family == nullptr || !tokens[i].empty()))
        tokens[i] = named.as_string();
    }
    if (family != nullptr) {
      constexpr void (*kReaders[])(const Tokenizer&, Processor&) = {read_qwen_vision, read_llava, read_audio};
      kReaders[static_cast<int>(family->rule)](tokenizer, *this);
    }
  } catch (const JsonError& error) {
    throw TokenizerError("cannot read the processor's settings in " + printable(tokenizer.name()) + ": " +
                         error.what());
  }
  apply_settings(settings, *this);
}

}  // namespace tokenmill::chat
