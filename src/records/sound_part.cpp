#include "records/sound_part.h"

#include <algorithm>
#include <utility>

namespace tokenmill {
namespace {

class SoundPart final : public ByteStream {
 public:
  SoundPart(InputStream unpacked, const BadRecord& damage)
      : unpacked_(std::move(unpacked)),
        end_(damage.suspect->unpacked),
        fault_(damage.reason(), "the compressed data from here on is damaged, so none of it is kept",
               std::string(damage.remedy())) {
    fault_.offset = damage.suspect->stored;
  }

  std::size_t read(std::span<char> into) override {
    const std::uint64_t left = end_ - std::min(end_, unpacked_.offset());
    if (left == 0) throw BadRecord(fault_);
    return std::min<std::uint64_t>(left, unpacked_.read(into));
  }

 private:
  InputStream unpacked_;
  std::uint64_t end_;
  BadRecord fault_;
};

}  // namespace

std::unique_ptr<ByteStream> sound_part(InputStream unpacked, const BadRecord& damage) {
  return std::make_unique<SoundPart>(std::move(unpacked), damage);
}

}  // namespace tokenmill
