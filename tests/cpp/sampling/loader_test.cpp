#include "tokenmill/loader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/mersenne_twister.h"
#include "mock_ranges.h"
#include "scratch_folder.h"
#include "store/dataset_reader.h"
#include "store/dataset_writer.h"
#include "store/remote/locations.h"

namespace tokenmill {
namespace {

/// Rows of 0 to 10 times `scale` tokens, which count up from 1.
void write_counting_dataset(const std::filesystem::path& folder, std::uint64_t rows,
                            std::uint64_t scale = 1) {
  Manifest manifest;
  manifest.columns = {{std::string(kInputIds), ColumnLayout::ragged, Dtype::int32}};
  RowBatch batch(manifest.columns.begin(), manifest.columns.end());
  for (TokenId row = 0, id = 1; row < rows; ++row) {
    for (std::uint64_t i = 0; i < row * 7 % 11 * scale; ++i, ++id) batch[0].append_ids({&id, 1});
    batch[0].end_row();
  }
  Staging staging(folder, {});
  DatasetWriter writer(staging, manifest.columns);
  writer.append(batch, {});
  writer.finish(manifest);
  staging.publish_as(folder);
}

class RangeReads : public testing::Test {
 protected:
  RangeReads() { setenv("TOKENMILL_CACHE", (folder_.path() / "cache").c_str(), 1); }
  ~RangeReads() override {
    unsetenv("TOKENMILL_CACHE");
    unsetenv("TOKENMILL_READ_MEMORY");
  }

  ScratchFolder folder_;
  const std::filesystem::path data_ = folder_.path() / "data";
  std::shared_ptr<MockRanges> mock_ = std::make_shared<MockRanges>();
};

enum class Access { folder, bare_pair, ranges };

class LoaderOn : public RangeReads, public testing::WithParamInterface<Access> {
 protected:
  Dataset open(const std::filesystem::path& folder) const {
    if (GetParam() == Access::ranges) return mock_->open(folder);
    if (GetParam() == Access::folder) return Dataset::open(folder);
    std::filesystem::remove(folder / kManifestFile);
    return Dataset::open(folder / kInputIds);
  }
};

INSTANTIATE_TEST_SUITE_P(Each, LoaderOn, testing::Values(Access::folder, Access::bare_pair, Access::ranges));

std::vector<std::int64_t> rest_of_epoch(Loader& loader) {
  std::vector<std::int64_t> tokens;
  while (const std::optional<Batch> batch = loader.next()) {
    const Array& ids = (*batch)["input_ids"];
    const auto* first = static_cast<const std::int64_t*>(ids.data.get());
    std::remove_copy(first, first + ids.shape[0] * ids.shape[1], std::back_inserter(tokens), 0);
  }
  return tokens;
}

TEST_P(LoaderOn, ServesEachTokenOnceOnAnyThreadsAndAfterResuming) {
  write_counting_dataset(data_, 9000);
  const Dataset dataset = open(data_);
  for (const BatchLayout layout : {BatchLayout::windows, BatchLayout::padded, BatchLayout::packed}) {
    LoaderOptions options;
    options.layout = layout;
    options.length = 10;
    options.drop_last = false;
    options.threads = 0;
    Loader alone(dataset, options);
    std::vector<std::int64_t> expected = rest_of_epoch(alone);

    options.threads = 4;
    Loader threaded(dataset, options);
    const std::string start = threaded.state();
    for (int step = 0; step < 20; ++step) threaded.next();
    // These two look at the order while the threads do.
    EXPECT_EQ(threaded.report().served_tokens, dataset.tokens());
    EXPECT_FALSE(threaded.trace(3 * threaded.steps()).empty());
    threaded.restore(start);
    EXPECT_EQ(rest_of_epoch(threaded), expected);

    std::ranges::sort(expected);
    EXPECT_EQ(expected.size(), dataset.tokens());
    EXPECT_EQ(std::ranges::adjacent_find(expected), expected.end());
  }
}

TEST_P(LoaderOn, GivesARankOfManyTheSameMixOnAnyThreads) {
  write_counting_dataset(folder_.path() / "large", 60'000);
  write_counting_dataset(folder_.path() / "small", 300);
  std::vector<std::vector<std::int64_t>> served;
  for (const unsigned threads : {0U, 4U}) {
    LoaderOptions options;
    options.layout = BatchLayout::packed;
    options.length = 10;
    options.rank = 5;
    options.world_size = 300;
    options.threads = threads;
    // Opened anew, so that the threads make the checks and the counts.
    Loader loader({{open(folder_.path() / "large"), 3}, {open(folder_.path() / "small"), 1}}, options);
    loader.next();
    const std::string state = loader.state();
    served.push_back(rest_of_epoch(loader));
    loader.restore(state);
    EXPECT_EQ(rest_of_epoch(loader), served.back());
  }
  EXPECT_FALSE(served[0].empty());
  EXPECT_EQ(served[0], served[1]);
}

TEST_F(RangeReads, FetchOnlyWhatIsServedAndEachByteOnce) {
  write_counting_dataset(data_, 2000, 200);
  std::uint64_t stored_bytes = 0;
  for (const auto& [name, bytes] : sizes_below(data_)) stored_bytes += bytes;
  const Dataset remote = mock_->open(data_);
  EXPECT_LT(mock_->bytes, stored_bytes / 100);

  LoaderOptions options;
  options.length = 512;
  options.batch_size = 4;
  options.threads = 0;
  Loader fetching(remote, options);
  Loader mapped(Dataset::open(data_), options);
  const Cell early = remote.cell(1);
  fetching.next();
  mapped.next();
  EXPECT_LT(mock_->bytes, stored_bytes / 10);
  EXPECT_EQ(fetching.state(), mapped.state());
  EXPECT_EQ(rest_of_epoch(fetching), rest_of_epoch(mapped));
  EXPECT_GT(mock_->bytes, stored_bytes * 9 / 10);
  EXPECT_LE(mock_->bytes, stored_bytes);
  EXPECT_EQ(early.bytes(), Dataset::open(data_).cell(1).bytes());
}

TEST_F(RangeReads, ServeThreadsThatEvictEachOthersRanges) {
  setenv("TOKENMILL_READ_MEMORY", "1M", 1);
  write_counting_dataset(data_, 4000, 40);
  for (const BatchLayout layout : {BatchLayout::windows, BatchLayout::packed}) {
    LoaderOptions options;
    options.layout = layout;
    options.length = 512;
    options.threads = 4;
    options.shuffle_blocks = layout == BatchLayout::packed;
    Loader fetching(mock_->open(data_), options);
    Loader mapped(Dataset::open(data_), options);
    EXPECT_EQ(rest_of_epoch(fetching), rest_of_epoch(mapped));
  }
}

TEST_F(RangeReads, NoticeDamagedAndMissingBytes) {
  write_counting_dataset(data_, 2000, 20);
  const File ids = File::touch(data_ / "input_ids.bin");
  ids.write_at("\7", 0);
  const Dataset remote = mock_->open(data_);
  EXPECT_THROW(remote.cell(1), DatasetError);
  EXPECT_EQ(remote.cell(1000).size, 1000 * 7 % 11 * 20U);
  EXPECT_THROW(remote.verify(), DatasetError);
  ids.truncate(ids.size() - 1);
  EXPECT_THROW(remote.cell(1999), DatasetError);
}

TEST_F(RangeReads, GiveTheTokenizerAndOrigins) {
  const std::filesystem::path sample = TOKENMILL_SOURCE_DIR "/tests/data/format-1/chat";
  const Dataset remote = mock_->open(sample);
  const Dataset local = Dataset::open(sample);
  EXPECT_EQ(remote.tokenizer().encode("a b"), local.tokenizer().encode("a b"));
  EXPECT_EQ(remote.origin(0)->file, local.origin(0)->file);
  EXPECT_EQ(manifest_of(remote).roles[1], ColumnRole::labels);
  remote.verify();
}

TEST(MersenneTwister, IsTheStandardOne) {
  for (const std::uint32_t seed : {0U, 1234U, ~0U}) {
    MersenneTwister ours(seed);
    std::mt19937 standard(seed);
    for (int i = 0; i < 2000; ++i) ASSERT_EQ(ours(), standard()) << seed << " " << i;
  }
}

}  // namespace
}  // namespace tokenmill
