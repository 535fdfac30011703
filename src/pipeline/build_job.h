#pragma once
// The build as tokenmill's own layers see it: any encoder, and inputs that Python supplies.

#include <chrono>
#include <optional>
#include <string>

#include "encoders/encoder.h"
#include "records/input.h"
#include "tokenmill/build.h"

namespace tokenmill {

struct BuildJob {
  InputList inputs;
  const Encoder& encoder;
  /// What the dataset carries for decoding.
  std::optional<Tokenizer> tokenizer;
  /// Those that belong to an encoder have gone into it, and are not looked at here.
  const BuildOptions& options;
  TableOpener open_table{};

  /// Tests lower these, so that small inputs have many chunks and checkpoints.
  std::size_t chunk_bytes = ReadOptions{}.chunk_bytes;
  std::optional<std::chrono::duration<double>> checkpoint_interval{};

  /// With the encoder's changes.
  const std::optional<Tokenizer>& carried_tokenizer() const {
    return encoder.schema().tokenizer ? encoder.schema().tokenizer : tokenizer;
  }
};

BuildResult run_build(const BuildJob& job);

/// A build with the options' encoder, of inputs that are named as on the command line.
BuildResult build_named(const std::vector<std::string>& inputs, const Tokenizer& tokenizer,
                        const BuildOptions& options, const TableOpener& open_table);

}  // namespace tokenmill
