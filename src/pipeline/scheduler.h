#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "pipeline/encoded_chunk.h"

namespace tokenmill {

struct Schedule {
  std::span<const Input> inputs;
  /// Where to start: an input and, unless that is read from its beginning, a position in it.
  std::size_t first_input = 0;
  std::optional<Position> resume;

  const ReadOptions& reading;
  const Encoder& encoder;
  unsigned threads = 1;
  /// How many bytes of encoded chunks may wait for earlier ones.
  std::size_t backlog_bytes = 0;

  /// Called for each chunk in input order, on one thread at a time.
  std::function<void(std::size_t input, EncodedChunk& chunk)> write;
  /// Called on the calling thread several times a second. It may throw to stop the work.
  std::function<void()> poll;
  /// Called after each call to `write` that returns, on the same thread, while other chunks have their turn.
  std::function<void(EncodedChunk& chunk)> after_write{};
  Spill spill{};
  /// What may wait beyond `backlog_bytes`, while the first input is slower to read than to encode and write.
  std::size_t later_input_bytes = 0;

  using Step = std::function<void(Chunk& chunk, const Input& input, EncodedChunk& result)>;
  /// If set, each worker calls it once, and runs the result on its chunks in place of `encoder`.
  std::function<Step(const std::function<void()>& check_stop)> make_step{};
  /// Is told of damage that may have altered an input's earlier chunks. If it returns, that is an error.
  std::function<void(std::size_t input, const std::shared_ptr<const BadRecord>&)> go_back{};
};

/// Runs equal workers, each of which reads a chunk, encodes it while it is still in the cache, and writes
/// what is next in order. A worker that finds an input's reader busy reads ahead in a plain file, and
/// otherwise opens a later input, so files are decompressed side by side. Returns when all is written; no
/// thread outlives the call.
void run_schedule(const Schedule& schedule);

}  // namespace tokenmill
