#include "cli/snapshot_sample.h"

#include <fmt/format.h>

#include "base/base64.h"

namespace tokenmill::cli {
namespace {

constexpr std::uint32_t kSampleWidth = 150;
constexpr std::uint32_t kSampleHeight = 100;
constexpr std::uint32_t kSampleRate = 16'000;

/// A PPM file that fades from blue to red.
std::string sample_image() {
  std::string bytes = fmt::format("P6 {} {} 255\n", kSampleWidth, kSampleHeight);
  for (std::uint32_t pixel = 0; pixel < kSampleWidth * kSampleHeight; ++pixel) {
    const std::uint32_t red = 255 * (pixel % kSampleWidth) / kSampleWidth;
    bytes += {static_cast<char>(red), 0, static_cast<char>(255 - red)};
  }
  return bytes;
}

/// A WAV file with one second of a square wave, in one channel of 8 bits.
std::string sample_sound() {
  const auto words = [](std::initializer_list<std::uint32_t> numbers) {
    std::string bytes;
    for (const std::uint32_t number : numbers) {
      for (unsigned shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(number >> shift);
    }
    return bytes;
  };
  std::string bytes = "RIFF" + words({36 + kSampleRate}) + "WAVEfmt " +
                      words({16, 1 | 1 << 16, kSampleRate, kSampleRate, 1 | 8 << 16}) + "data" +
                      words({kSampleRate});
  for (std::uint32_t sample = 0; sample < kSampleRate; ++sample)
    bytes += sample / 20 % 2 == 0 ? '\x70' : '\x90';
  return bytes;
}

Json sample_exchange(std::string_view question, std::string_view answer) {
  return Json::object(
      {{"messages", Json::array({Json::object({{"role", "user"}, {"content", question}}),
                                 Json::object({{"role", "assistant"}, {"content", answer}})})}});
}

}  // namespace

Json sample_record(std::optional<chat::Medium> medium) {
  if (!medium) {
    return sample_exchange("A mill grinds 1,250 kg of rye a day.\nHow much is that in 4 days? 请用中文回答。",
                           "四天一共是 5,000 公斤 🌾, that's five tonnes.");
  }
  const bool is_sound = medium == chat::Medium::audio;
  Json record = is_sound
                    ? sample_exchange("<audio>What is this sound?", "A steady tone of 400 Hz. 一个持续的音。")
                    : sample_exchange("<image>What does this show?", "Blue that fades into red. 由蓝变红。");
  const std::string uri = is_sound ? "data:audio/wav;base64," + encode_base64(sample_sound())
                                   : "data:image/ppm;base64," + encode_base64(sample_image());
  record.set(is_sound ? "audios" : "images", Json::array({uri}));
  return record;
}

MediaHeader sample_header(const MediaFile& file) {
  if (file.type == "audio") return {.frames = kSampleRate, .rate = kSampleRate};
  return {.height = kSampleHeight, .width = kSampleWidth};
}

}  // namespace tokenmill::cli
