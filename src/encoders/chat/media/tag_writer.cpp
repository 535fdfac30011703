#include "encoders/chat/media/tag_writer.h"

namespace tokenmill::chat {

FoundTag find_tag(std::string_view text, std::size_t from) {
  for (std::size_t at = text.find('<', from); at != text.npos; at = text.find('<', at + 1)) {
    for (const Medium medium : kAllMedia) {
      if (text.substr(at).starts_with(kMediaTags[index_of(medium)])) return {at, medium};
    }
  }
  return {};
}

void TagWriter::write(std::string_view text, FunctionRef<void(Piece, std::string_view)> add) {
  const auto add_some = [&](Piece piece, std::string_view part) {
    if (!part.empty()) add(piece, part);
  };
  std::size_t done = 0;
  for (FoundTag tag = conversation_.has_media() ? find_tag(text) : FoundTag(); tag.at != text.npos;
       tag = find_tag(text, tag.at + 1)) {
    const std::size_t medium = index_of(tag.medium);
    if (used_[medium] == conversation_.media[medium].size()) continue;
    add_some(Piece::text, text.substr(done, tag.at - done));
    done = tag.at + kMediaTags[medium].size();
    const std::string_view written = conversation_.media[medium][used_[medium]++].written;
    const std::size_t slot = written.find(kMediaSlot);
    add_some(Piece::tag, written.substr(0, slot));
    if (slot == written.npos) continue;
    add(Piece::mark, {});
    add_some(Piece::tag, written.substr(slot + kMediaSlot.size()));
  }
  add_some(Piece::text, text.substr(done));
}

}  // namespace tokenmill::chat
