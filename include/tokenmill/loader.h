#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// A dataset and its share of a mix.
struct WeightedDataset {
  Dataset dataset;
  double weight = 1;
};

enum class BatchLayout : std::uint8_t {
  windows,    ///< The rows end to end, cut into equal lengths.
  padded,     ///< One row in each line of the batch.
  packed,     ///< As many whole rows in each line as fit.
  automatic,  ///< Windows if all the data is plain text, and otherwise padded rows.
};

/// What the weights of a mix are shares of.
enum class WeightBy : std::uint8_t { tokens, rows };

/// What becomes of a row that is longer than `length`.
enum class Overflow : std::uint8_t { split, cut, drop, crop };

/// Whether padded rows are filled up to `length`, or to the longest row of their batch.
enum class Padding : std::uint8_t { max_length, longest };

enum class Labels : std::uint8_t {
  aligned,  ///< Each label stands at its own token, and the model shifts them, as in transformers.
  next,     ///< Each label is that of the following token.
  none,
};

enum class Noise : std::uint8_t { mlm, diffusion };

enum class DiffusionWeight : std::uint8_t { linear, constant };

/// docs/training.md has the rules. Options that are not set get a default that suits the layout and the data.
struct LoaderOptions {
  BatchLayout layout = BatchLayout::automatic;
  /// Lines in one rank's batch: 8, or with `max_tokens` as many as fit.
  std::optional<std::uint64_t> batch_size;
  /// Only padded rows can do without.
  std::optional<std::uint64_t> length = 2048;
  /// Padded rows of like length are batched, up to this many tokens and pads for each rank.
  std::optional<std::uint64_t> max_tokens;
  std::optional<Padding> padding;
  /// By default text is split, and other data is refused if it has a row above `length`.
  std::optional<Overflow> overflow;
  /// The default is the tokenizer's pad id, or else its EOS, or else 0.
  std::optional<std::int64_t> pad_id;
  Labels labels = Labels::aligned;
  /// The stored columns to serve, besides the ids and their labels.
  std::optional<std::vector<std::string>> columns;
  /// Gives windows the positions, boundaries and labels of packed rows.
  bool isolate_rows = false;

  /// A cut or cropped row keeps the ids that the build put around it. The default for crops, and where the
  /// model expects its end token, as BERT and ESM do.
  std::optional<bool> keep_ends;

  /// Masks ids and makes labels of them, as docs/proteins.md describes.
  std::optional<Noise> noise;
  double mlm_probability = 0.15;
  double mask_replace_prob = 0.8;
  double random_replace_prob = 0.1;
  /// What random replacements are drawn from. Empty means the whole vocabulary.
  std::vector<std::string> random_tokens;
  std::uint32_t diffusion_steps = 500;
  DiffusionWeight diffusion_weight = DiffusionWeight::linear;

  /// Shuffles padded rows as transformers' LengthGroupedSampler does.
  bool group_by_length = false;
  bool shuffle = true;
  std::uint64_t seed = 0;
  /// Leaves out an incomplete last step, and an incomplete last window. The default for shuffled windows.
  std::optional<bool> drop_last;
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;

  /// Threads that make batches ahead; with 0, next() makes each one.
  std::optional<unsigned> threads;
  /// Called on the calling thread during a long count. It may throw to stop it.
  std::function<void()> poll;

  /// By position in the mix. One that is set goes before `overflow`.
  std::vector<std::optional<Overflow>> overflow_by_dataset{};
  /// The default is rows in the padded layout, and otherwise tokens.
  std::optional<WeightBy> weight_by{};
  /// Gives every batch a token to train, repeating a sample if need be. The default is `shuffle`.
  std::optional<bool> training{};
  /// Shuffles whole blocks of neighbouring samples, and gives each to one rank: a weaker shuffle that needs
  /// far fewer reads. It needs `shuffle`.
  bool shuffle_blocks = false;
};

/// Numbers in row-major order. They are the holder's to change, and outlive the loader.
struct Array {
  std::string name;
  Dtype dtype;
  std::vector<std::size_t> shape;
  std::shared_ptr<void> data;
};

/// A text or JSON column, with one value for each row in the batch.
struct Texts {
  std::string name;
  ColumnLayout layout;
  std::vector<std::string> values;
};

struct Batch {
  std::vector<Array> arrays;
  std::vector<Texts> texts;
  std::uint64_t step = 0;
  /// Whether a row at about this place in the order was too long, and lost tokens.
  bool lossy = false;

  /// Throws std::out_of_range.
  const Array& operator[](std::string_view name) const;
};

/// Tokens [start, stop) of a row, and where a step serves them.
struct TracedRow {
  std::uint64_t rank;
  /// In that rank's batch.
  std::uint64_t line;
  /// The dataset's position in the mix.
  std::size_t source;
  std::uint64_t row;
  std::uint64_t start;
  std::uint64_t stop;
};

/// One dataset's part in an epoch. The names mean what they do in EpochReport.
struct DatasetReport {
  std::uint64_t tokens = 0;
  std::uint64_t served_tokens = 0;
  std::uint64_t cut_tokens = 0;
  std::uint64_t dropped_tokens = 0;
  std::uint64_t left_over_tokens = 0;
  std::uint64_t repeated_tokens = 0;
  /// The rows that were drawn, and those of them that were served. A row counts where it starts.
  std::uint64_t rows = 0;
  std::uint64_t served_rows = 0;
  std::uint64_t split_rows = 0;
  std::uint64_t cut_rows = 0;
  std::uint64_t dropped_rows = 0;
  double repeats = 0;
};

/// One epoch on all ranks together: tokens = served + cut + dropped + left over.
struct EpochReport {
  std::uint64_t steps = 0;
  std::uint64_t tokens = 0;
  std::uint64_t served_tokens = 0;
  std::uint64_t cut_tokens = 0;
  std::uint64_t dropped_tokens = 0;
  /// By `drop_last`.
  std::uint64_t left_over_tokens = 0;
  std::uint64_t pad_tokens = 0;
  std::uint64_t split_rows = 0;
  std::uint64_t cut_rows = 0;
  std::uint64_t dropped_rows = 0;
  /// For each dataset, how often the epoch goes through it.
  std::vector<double> repeats;
  /// Served once more, so that no training batch is without a trained token. They are not among `tokens`.
  std::uint64_t repeated_tokens = 0;
  std::vector<DatasetReport> datasets{};

  /// The share of the batches' places that hold a token.
  double efficiency() const noexcept {
    const std::uint64_t filled = served_tokens + repeated_tokens;
    return filled == 0 ? 0 : static_cast<double>(filled) / static_cast<double>(filled + pad_tokens);
  }
};

/// Serves one rank's batches, epoch after epoch. They depend on the data, the options and the position alone.
/// Steps count from 0 and run on across epochs. One thread at a time may use a loader; it survives a fork.
class Loader {
 public:
  /// Reads no row. Throws std::invalid_argument for options that do not fit each other or the data.
  /// Rows that are too long and cannot be split are refused likewise, but by the first call that needs the
  /// order: until then, restore() may yet say what the run does with them.
  explicit Loader(std::vector<WeightedDataset> mix, LoaderOptions options = {});
  explicit Loader(Dataset dataset, LoaderOptions options = {});
  Loader(Loader&&) noexcept;
  Loader& operator=(Loader&&) noexcept;
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Gives nothing once at the end of each epoch. Throws DatasetError if an epoch has no step at all.
  std::optional<Batch> next();
  /// Whether the current epoch has no step left.
  bool is_at_end();

  std::uint64_t epoch() const noexcept;
  /// The step that comes next.
  std::uint64_t step() const noexcept;
  /// Of the whole current epoch, skipped ones included. Where they depend on the rows' lengths, it reads
  /// those.
  std::uint64_t steps();
  /// Of the current epoch. It reads all rows' lengths.
  EpochReport report();

  /// Goes to the start of an epoch, unless that is the current one.
  void set_epoch(std::uint64_t epoch);
  /// Goes to a step of any epoch.
  void seek(std::uint64_t step);
  /// Leaves steps [start, stop) out. The others keep their numbers and their rows.
  void skip(std::uint64_t start, std::uint64_t stop);
  /// What all ranks get at a step, past or future.
  std::vector<TracedRow> trace(std::uint64_t step);

  /// The position, as JSON. It is the same on every rank.
  std::string state();
  /// The batch size and the ranks may differ from the saved ones. Throws DatasetError for other data, and
  /// std::invalid_argument for options that give another order. Unless `strict`, the datasets and weights may
  /// differ too: the epoch then starts anew with this mix, and each dataset goes on from its place.
  void restore(std::string_view state, bool strict = true);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tokenmill
