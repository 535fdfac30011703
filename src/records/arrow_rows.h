#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "records/arrow_abi.h"
#include "records/row_reader.h"

namespace tokenmill {

/// A field's column, and its path inside that.
struct FieldPlace {
  std::size_t column;
  std::string_view path;
};

/// As find_column(), but the name may go on after the column's with a dot.
FieldPlace find_place(std::span<const std::string> names, std::string_view field);

/// The rows of Arrow record batches. A subclass says where the batches come from.
class ArrowRows : public RowStream {
 public:
  explicit ArrowRows(const ReadOptions& options) : options_(options) {}

  bool read(RowWriter& rows) final;

 protected:
  struct Batch {
    const ArrowSchema* schema = nullptr;
    const ArrowArray* array = nullptr;
  };
  /// A valid struct array that lasts until the next call, or nulls at the end. Throws BadRecord.
  virtual Batch next_batch() = 0;

 private:
  void find_fields();
  void write_row(RowWriter& rows);

  const ReadOptions& options_;
  Batch batch_;
  std::int64_t row_ = 0;
  std::vector<std::string> names_;
  std::vector<FieldPlace> places_;
  std::string others_;
  std::string json_;
};

}  // namespace tokenmill
