#include <algorithm>

#include "sampling/loader/order.h"
#include "sampling/loader/sampler.h"
#include "sampling/loader/token_stream.h"

namespace tokenmill {
namespace {

class WindowSampler final : public DataSampler {
 public:
  WindowSampler(const Sources& sources, SourceRange range, const LoaderSettings& settings)
      : order_(sources, range, settings),
        first_source_(range.first),
        first_rows_(sources.reader(range.first).rows()),
        length_(*settings.length),
        drops_tail_(*settings.drop_last) {
    for (std::uint32_t i = range.first; i < range.first + range.count; ++i)
      streams_.emplace_back(sources.mix()[i].dataset, i);
  }

  std::uint64_t count(std::uint64_t /*epoch*/) const override { return order_.size(); }

  void get(std::uint64_t epoch, std::uint64_t first, std::uint64_t count, Samples& out) const override {
    for (std::uint64_t position = first; position < first + count; ++position) {
      const auto [source, window] = order_.at(epoch, position);
      const TokenStream& stream = streams_[source - first_source_];
      stream.cut(window * length_, std::min((window + 1) * length_, stream.size()), out.by_token,
                 out.row_spans);
      out.end_sample();
    }
  }

  Lane lane_of(std::uint64_t /*epoch*/, std::uint64_t sample) const override {
    const std::uint32_t lanes = order_.blocks()->lanes();
    return {first_source_, static_cast<std::uint32_t>(sample % lanes), lanes};
  }

  void add_blocks(std::uint64_t epoch, std::uint64_t sample, std::vector<Block>& out) const override {
    const auto [window, stop] = order_.run_at(epoch, sample);
    out.push_back({first_source_, window * length_, std::min(stop * length_, streams_[0].size())});
  }

  Yield yield() const override {
    return {order_.size(), first_rows_, streams_[0].size() - tail_of(streams_[0])};
  }

  void report_losses(std::uint64_t epoch, std::span<DatasetReport> reports) const override {
    add_losses(epoch, 0, order_.size(), reports);
    order_.set_repeats(epoch, reports);
  }

  void add_losses(std::uint64_t /*epoch*/, std::uint64_t /*first*/, std::uint64_t stop,
                  std::span<DatasetReport> reports) const override {
    for (std::size_t i = 0; i < streams_.size() && stop == order_.size(); ++i)
      reports[first_source_ + i].left_over_tokens += tail_of(streams_[i]);
  }

 private:
  std::uint64_t tail_of(const TokenStream& stream) const { return drops_tail_ ? stream.size() % length_ : 0; }

  Order order_;
  std::uint32_t first_source_;
  std::uint64_t first_rows_;
  std::vector<TokenStream> streams_;
  std::uint64_t length_;
  bool drops_tail_;
};

}  // namespace

std::unique_ptr<DataSampler> make_window_sampler(const Sources& sources, SourceRange range,
                                                 const LoaderSettings& settings) {
  return std::make_unique<WindowSampler>(sources, range, settings);
}

}  // namespace tokenmill
