// Rules that count a sound's windows, and then follow the encoder's strides.

#include <algorithm>

#include "encoders/chat/media/rules.h"

namespace tokenmill::chat {
namespace {

double samples_at(double rate, const MediaHeader& sound) {
  return std::ceil(static_cast<double>(sound.frames) * (rate / sound.rate));
}

}  // namespace

MediaRule whisper_rule(const RuleSettings& settings) {
  return [rate = settings.number({"sampling_rate"}), hop = settings.number({"hop_length"}),
          seconds = settings.number({"chunk_length"})](const MediaShape& shape) {
    const double windows =
        std::min(std::ceil(samples_at(rate, shape.sound) / hop), std::floor(seconds * rate / hop));
    // The encoder's convolution halves them, rounding up, and its pooling again, rounding down.
    return MediaLayout{.tokens = std::floor(std::ceil(windows / 2) / 2)};
  };
}

MediaRule chunks_rule(const RuleSettings& settings) {
  return [rate = settings.number({"sampling_rate"}), hop = settings.number({"hop_length"}),
          window = settings.number({"n_fft"}), trims = settings.flag("trims")](const MediaShape& shape) {
    constexpr double kChunk = 100;
    // The spectrogram mirrors half a window at each end.
    if (2 * samples_at(rate, trims ? shape.sound : shape.longest) <= window)
      reject_media_size("the sound is too short for the processor's window");
    // Sounds are padded to the longest, which loses its last window unless that is whole.
    const double windows = std::min(std::ceil(samples_at(rate, shape.sound) / hop),
                                    std::floor(samples_at(rate, trims ? shape.sound : shape.longest) / hop));
    const double chunks = std::floor(windows / kChunk);
    return MediaLayout{.tokens = chunks * std::ceil(kChunk / 8) + std::ceil((windows - chunks * kChunk) / 8)};
  };
}

MediaRule windows_rule(const RuleSettings& settings) {
  const double rate = settings.number({"sampling_rate"});
  const double length = std::nearbyint(rate * settings.number({"frame_length_ms"}) / 1000);
  const double hop = std::nearbyint(rate * settings.number({"hop_length_ms"}) / 1000);
  return [=, most = settings.number({"max_samples"})](const MediaShape& shape) {
    // Half a window of silence comes first, and a window counts if the sample after it is there.
    const double samples = std::min(samples_at(rate, shape.sound), most) + std::floor(length / 2);
    return MediaLayout{.tokens = std::ceil(std::max(std::ceil((samples - length) / hop), 0.0) / 4)};
  };
}

}  // namespace tokenmill::chat
