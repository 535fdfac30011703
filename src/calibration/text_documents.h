#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "calibration/draws.h"
#include "calibration/framed_encoder.h"
#include "calibration/text_source.h"

namespace tokenmill::calibration {

/// Documents that are encoded only when they are drawn. No row can be drawn before all are counted, so their
/// text has to wait. Of a large source, only the rows that the generator is likely to draw are held, and it
/// is read again for any other.
class TextDocuments final : public Documents {
 public:
  /// Reads the source. All arguments must outlive this object.
  TextDocuments(const TextSource& source, const FramedEncoder& encoder, const Selection& selection,
                const Poll& poll);

  const TextSource::Pass& pass() const { return pass_; }

  std::uint64_t size() const override { return pass_.rows; }
  std::uint64_t length(std::uint64_t row, const PythonRandom& ahead) override;
  std::uint64_t longest() override;
  Origin origin(std::uint64_t row) const override;
  Json append(std::uint64_t row, std::uint64_t start, Buffer<TokenId>& ids) const override;

 private:
  struct Held {
    std::uint64_t row;
    std::uint64_t origin;
    std::size_t begin;
    std::size_t size;
  };
  struct Known {
    std::uint64_t length;
    std::uint64_t origin;
    /// Only if a window fits.
    std::vector<TokenId> ids;
  };

  std::vector<std::uint64_t> likely_rows(PythonRandom random, std::uint64_t total_rows,
                                         std::uint64_t draws) const;
  std::uint64_t expected_draws(std::uint64_t rows_seen) const;
  void hold(std::uint64_t row, const TextSource::Row& text);
  std::size_t held_bytes() const { return text_.size() + held_.span().size_bytes(); }
  const Held* find_held(std::uint64_t row) const;
  void encode(std::span<const Held> rows);
  void read_again(FunctionRef<bool(std::uint64_t)> wanted);

  const TextSource& source_;
  const FramedEncoder& encoder_;
  const Selection& selection_;
  const Poll& poll_;
  /// Below this, all text is held.
  std::size_t budget_;
  TextSource::Pass pass_;
  std::uint64_t rows_that_look_long_ = 0;
  unsigned later_passes_ = 0;

  Buffer<char> text_;
  /// In order.
  Buffer<Held> held_;
  std::unordered_map<std::uint64_t, Known> known_;
};

}  // namespace tokenmill::calibration
