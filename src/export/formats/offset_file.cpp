#include "export/formats/offset_file.h"

#include <vector>

#include "tokenmill/error.h"

namespace tokenmill::exporting {

OffsetFile write_offset_file(Job& job, const Shard& shard, const std::filesystem::path& name,
                             std::string_view preamble,
                             FunctionRef<void(std::span<const RowSpan>, Bytes&)> encode) {
  OutputFile file(job.folder.place(name));
  std::uint64_t numbers_written = 0;
  const auto write_numbers = [&](const std::vector<std::uint32_t>& numbers) {
    if (file.size() > UINT32_MAX) {
      throw Error("a shard has more than the 4 GiB that this format can address",
                  "Lower ‹--shard-size›, or ‹--length›.");
    }
    file.write_at(bytes_of<std::uint32_t>(numbers), 4 * numbers_written);
    numbers_written += numbers.size();
  };
  file.skip(4 * (shard.size() + 2));
  file.append(preamble);
  write_numbers({static_cast<std::uint32_t>(shard.size()), static_cast<std::uint32_t>(file.size())});

  const auto encode_chunk = [&](Chunk& chunk) {
    for (std::size_t i = 0; i < chunk.samples.size(); ++i) {
      encode(chunk.samples[i], chunk.buffers[0]);
      append_number(chunk.buffers[1], static_cast<std::uint32_t>(chunk.buffers[0].size()));
    }
  };
  OffsetFile written;
  written.hash = job.stream(shard, 2, encode_chunk, [&](const Chunk& chunk) {
    const auto* const in_chunk = reinterpret_cast<const std::uint32_t*>(chunk.buffers[1].data());
    std::vector<std::uint32_t> ends(in_chunk, in_chunk + chunk.samples.size());
    for (std::uint32_t& end : ends) end += static_cast<std::uint32_t>(file.size());
    file.append(chunk.buffers[0].view());
    write_numbers(ends);
    written.tokens += chunk.samples.tokens();
  });
  written.bytes = file.size();
  return written;
}

}  // namespace tokenmill::exporting
