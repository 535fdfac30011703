#pragma once
// The build as tokenmill's own layers see it: any encoder, and inputs that Python supplies.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "encoders/encoder.h"
#include "records/input.h"
#include "store/upload/destination.h"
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
  /// If 0, it follows the size of the inputs.
  std::size_t chunk_bytes = 0;
  std::optional<std::chrono::duration<double>> checkpoint_interval{};

  /// With one, the output is only a folder of what is yet to be uploaded there.
  std::optional<Destination> destination{};

  /// Set for a part that is appended: the count of rows before it.
  std::optional<std::uint64_t> rows_before{};

  /// The shards of such a build leave that to their merge.
  bool draws_validation() const { return options.validation_share > 0 && !options.shard; }
  /// Those that the output is a folder of, with "train" first. None for a single dataset.
  std::vector<std::string> splits() const;

  /// With the encoder's changes.
  const std::optional<Tokenizer>& carried_tokenizer() const {
    return encoder.schema().tokenizer ? encoder.schema().tokenizer : tokenizer;
  }
};

struct BuiltFolder {
  /// Of the dataset, or of the first split.
  std::filesystem::path path;
  bool reused = false;
  std::uint64_t resumed_bytes = 0;
};

/// The output must be local.
BuiltFolder build_folder(const BuildJob& job);
/// The same, for a job without a destination.
BuildResult run_build(const BuildJob& job);

/// Throws DatasetError if replacing the output would destroy an input.
void check_inputs_outside(const BuildJob& job, const std::filesystem::path& output);

/// Whether the dataset at a path or URL is what the job would make. No row is read or fetched.
bool is_result_of(const BuildJob& job, const std::string& location);

}  // namespace tokenmill
