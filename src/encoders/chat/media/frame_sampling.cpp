// Which of a video's frames a model sees. Their times are given only where a wording tells them.

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/media/rules.h"

namespace tokenmill::chat {
namespace {

/// What transformers assumes of a list of images.
constexpr double kListedFrameRate = 24;

using FileSampler = std::function<Frames(double all, double rate)>;

Frames every_frame(double all, double rate) {
  return {all, [rate](double i) { return i / rate; }};
}

/// What the model's settings ask for. With neither, all frames are taken.
struct WantedFrames {
  explicit WantedFrames(const RuleSettings& settings)
      : is_sampled(settings.flag("do_sample_frames")),
        count(settings.optional({"num_frames"}).value_or(0)),
        fps(settings.optional({"fps"}).value_or(0)) {}

  bool is_all() const { return !is_sampled || (count == 0 && fps == 0); }

  bool is_sampled;
  double count;
  double fps;
};

FileSampler even_sampler(const RuleSettings& settings) {
  return [wanted = WantedFrames(settings)](double all, double rate) {
    if (wanted.is_all()) return every_frame(all, rate);
    const double count =
        wanted.count != 0 ? wanted.count : std::max(std::floor(all / rate * wanted.fps), 1.0);
    return Frames{count, [=](double i) { return std::floor(i * all / count) / rate; }};
  };
}

/// Qwen2-VL's, in whole temporal patches.
FileSampler steps_sampler(const RuleSettings& settings) {
  return [wanted = WantedFrames(settings), step = settings.number({"temporal_patch_size"}),
          least = settings.number({"min_frames"}),
          most = settings.number({"max_frames"})](double all, double rate) {
    if (wanted.is_all()) return every_frame(all, rate);
    if (wanted.count != 0) return Frames{round_to(wanted.count, step)};
    return Frames{floor_to(std::min({std::max(all / rate * wanted.fps, least), most, all}), step)};
  };
}

/// Qwen3-VL's, from the first frame to the last.
FileSampler rounded_sampler(const RuleSettings& settings) {
  return [wanted = WantedFrames(settings), least = settings.number({"min_frames"}),
          most = settings.number({"max_frames"})](double all, double rate) {
    if (!wanted.is_sampled) return every_frame(all, rate);
    const double by_rate = wanted.fps != 0 ? std::floor(all / rate * wanted.fps) : all;
    const double count = wanted.count != 0 ? wanted.count : std::min({std::max(by_rate, least), most, all});
    return Frames{count, [=](double i) { return std::nearbyint(i * ((all - 1) / (count - 1))) / rate; }};
  };
}

/// That of qwen-vl-utils.
FileSampler utils_sampler(const RuleSettings& settings) {
  return [fps = settings.number({"fps"}), least = ceil_to(settings.number({"min_frames"}), 2),
          most = settings.number({"max_frames"})](double all, double rate) {
    const double count = floor_to(std::min({std::max(all / rate * fps, least), most, all}), 2);
    // torch.linspace works in floats, from the nearer end, and rounds once.
    const auto last = static_cast<float>(all - 1);
    const float step = last / static_cast<float>(count - 1);
    return Frames{count, [=](double i) {
                    const float place = i < count / 2
                                            ? step * static_cast<float>(i)
                                            : std::fma(-step, static_cast<float>(count - 1 - i), last);
                    return std::nearbyint(place) / rate;
                  }};
  };
}

/// That of ms-swift 3.0.
FileSampler pairs_sampler(const RuleSettings& settings) {
  return [fps = settings.number({"fps"}), least = ceil_to(settings.number({"min_frames"}), 2),
          most = floor_to(settings.number({"max_frames"}), 2)](double all, double rate) {
    return Frames{std::min(std::max(round_to(all / rate * fps, 2), least), most)};
  };
}

/// Every n-th frame, for a rate of about n.
FileSampler seconds_sampler(const RuleSettings& settings) {
  return [most = settings.number({"max_frames"})](double all, double rate) {
    return Frames{std::min(std::ceil(all / std::max(std::nearbyint(rate), 1.0)), most)};
  };
}

FileSampler each_second_sampler(const RuleSettings& settings) {
  return [most = settings.number({"max_num_frames"})](double all, double rate) {
    return Frames{std::min(std::ceil(all / rate), most)};
  };
}

FileSampler count_sampler(const RuleSettings& settings) {
  return [count = settings.number({"num_frames"})](double /*all*/, double /*rate*/) { return Frames{count}; };
}

constexpr std::pair<std::string_view, FileSampler (*)(const RuleSettings&)> kSamplers[] = {
    {"even", even_sampler},
    {"steps", steps_sampler},
    {"rounded", rounded_sampler},
    {"utils", utils_sampler},
    {"count", count_sampler},
    {"seconds", seconds_sampler},
    {"each_second", each_second_sampler},
    {"pairs", pairs_sampler}};

}  // namespace

FrameSampler make_frame_sampler(const RuleSettings& settings) {
  const std::string name = settings.own("sampling").string_or("even");
  const auto* found = std::ranges::find(kSamplers, name, [](const auto& known) { return known.first; });
  if (found == std::end(kSamplers)) throw JsonError("there is no sampling " + quote(name));
  const double utils_fps = name == "utils" ? settings.number({"fps"}) : 0;
  const bool may_repeat = name == "count" || name == "each_second" || name == "rounded";
  return [=, sample = found->second(settings)](const MediaHeader& video, bool is_list) {
    const auto all = static_cast<double>(video.frames);
    if (is_list)
      return utils_fps != 0 ? every_frame(ceil_to(all, 2), utils_fps) : every_frame(all, kListedFrameRate);
    if (!(video.rate > 0)) reject_media_size("it has no frame rate");
    Frames frames = sample(all, video.rate);
    if (all == 0 || frames.count == 0 || (frames.count > all && !may_repeat))
      reject_media_size("it has only " + count_of(video.frames, "frame"));
    return frames;
  };
}

}  // namespace tokenmill::chat
