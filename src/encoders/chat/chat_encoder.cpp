#include "encoders/chat/chat_encoder.h"

#include <algorithm>

#include "base/require.h"
#include "encoders/chat/media/media_rows.h"
#include "encoders/chat/row_maker.h"
#include "encoders/id_dtype.h"
#include "store/label_column.h"
#include "store/media_column.h"
#include "tokenizer/saving/changes.h"

namespace tokenmill {
namespace {

class ChatEncoder final : public Encoder {
 public:
  ChatEncoder(const Tokenizer& tokenizer, const RowOptions& options, const ChatOptions& own,
              const ChatServices& services)
      : maker_(tokenizer, options, own, services), has_scale_(own.loss_scale), has_label_(own.unpaired) {
    schema_.fields = maker_.fields();
    schema_.reads_media = maker_.media().takes_any();
    schema_.clock = maker_.format().clock();
    schema_.options = maker_.identity();
    const std::vector<std::string> sides =
        own.pairs ? std::vector<std::string>{"chosen_", "rejected_"} : std::vector<std::string>{""};
    schema_.traits = kRenderedExamples;
    schema_.roles.clear();
    for (const std::string& side : sides) {
      const bool is_rejected = &side != sides.data();
      schema_.roles.push_back(is_rejected ? ColumnRole::rejected_ids : ColumnRole::ids);
      const bool is_seq2seq = maker_.format().is_seq2seq();
      schema_.roles.push_back(is_rejected  ? ColumnRole::rejected_labels
                              : is_seq2seq ? ColumnRole::decoder_labels
                                           : ColumnRole::labels);
      if (has_scale_) schema_.roles.push_back(ColumnRole::weights);
      if (schema_.reads_media) schema_.roles.push_back(ColumnRole::media);
      const std::string ids = side + std::string(kInputIds);
      schema_.columns.push_back({ids, ColumnLayout::ragged, id_dtype(tokenizer, options)});
      schema_.columns.push_back(
          {side + std::string(kLabels), ColumnLayout::ragged, Dtype::int32, {}, is_seq2seq ? "" : ids});
      if (has_scale_)
        schema_.columns.push_back({side + "loss_scale", ColumnLayout::ragged, Dtype::float32, {}, ids});
      if (schema_.reads_media)
        schema_.columns.push_back({side + std::string(kMediaColumn), ColumnLayout::json});
    }
    if (has_label_) schema_.columns.push_back({"label", ColumnLayout::fixed, Dtype::uint8});
    if (const Json chat_template = maker_.format().as_chat_template(); !chat_template.is_null()) {
      schema_.tokenizer = tokenizer.engine().variant(
          chat_template.dump(), [&] { return with_chat_template(tokenizer, chat_template); });
    }
  }

  const Schema& schema() const override { return schema_; }

  std::string_view encode(const Record& record, const EncoderOutput& output) const override {
    chat::Notes notes;
    std::uint64_t text_bytes = 0;
    const auto take = [&](std::span<const chat::Row> rows) {
      output.check_stop();
      ColumnBatch* column = output.columns.data();
      for (const chat::Row& row : rows) {
        column++->append_ids(chat::input_ids_of(row));
        column++->append_bytes(bytes_of<std::int32_t>(chat::labels_of(row)));
        if (has_scale_) column++->append_bytes(bytes_of<float>(row.weights));
        if (schema_.reads_media) column++->append_bytes(chat::media_json(row));
        if (has_label_) column++->append_bytes(std::string(1, row.is_desirable ? '\1' : '\0'));
        text_bytes += row.text_bytes;
        notes.add("trained_tokens", row.weights.size() - std::ranges::count(row.weights, 0.0F));
      }
      std::for_each(output.columns.data(), column, [&](ColumnBatch& filled) {
        filled.end_row();
        filled.spill_if_large(output.spill);
      });
    };
    const std::string_view unwanted = maker_.make(record.values, false, notes, take, &output.file_log);
    if (!unwanted.empty()) return unwanted;
    output.record_counts.text_bytes += text_bytes;
    for (const auto& [name, count] : notes.counts()) output.record_counts.count(name, count);
    for (const std::string& field : notes.unread()) output.record_counts.count_unread(field);
    return kKept;
  }

 private:
  Dtype id_dtype(const Tokenizer& tokenizer, const RowOptions& options) const {
    const chat::MediaStyle* style = maker_.format().media_style();
    if (style == nullptr || !style->has_negative_ids()) return choose_id_dtype(tokenizer, options);
    require(options.dtype.value_or(Dtype::int32) == Dtype::int32,
            "the chat template writes ids below 0, so ‹--dtype› must be int32");
    return Dtype::int32;
  }

  chat::RowMaker maker_;
  bool has_scale_;
  bool has_label_;
  Schema schema_;
};

}  // namespace

std::unique_ptr<Encoder> make_chat_encoder(const Tokenizer& tokenizer, const RowOptions& options,
                                           const ChatOptions& own, const ChatServices& services) {
  return std::make_unique<ChatEncoder>(tokenizer, options, own, services);
}

}  // namespace tokenmill
