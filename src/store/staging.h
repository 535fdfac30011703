#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "base/file.h"
#include "base/function_ref.h"
#include "store/claim.h"
#include "store/outputs.h"
#include "store/upload/destination.h"

namespace tokenmill {

/// A hidden folder in which one process alone prepares an output. It lies beside the output, or inside one
/// that must stay.
class Staging {
 public:
  /// Waits for any other holder that a file lock reaches, calling `poll` meanwhile; others work apart.
  /// Creates the output's parent folders. What an earlier holder left is still there.
  Staging(const std::filesystem::path& output, std::function<void()> poll);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  /// Removes the hidden folder, unless it is to be kept.
  ~Staging();

  /// Whether a process is working on this output, or has left work behind.
  static bool exists_for(const std::filesystem::path& output);

  /// The output that a hidden folder beside it belongs to, if it is one.
  static std::optional<std::filesystem::path> output_of(const std::filesystem::path& scratch);

  /// For files that are not to be published.
  const std::filesystem::path& scratch() const noexcept { return claim_->folder(); }
  /// The future dataset.
  const std::filesystem::path& folder() const noexcept { return folder_; }

  /// Empties both folders.
  void clear();
  /// Says whether they hold work that a later run can use.
  void keep(bool keep) noexcept { keep_ = keep; }
  bool is_kept() const noexcept { return keep_; }
  /// Whether there is any file in them.
  bool holds_work() const;

  /// With one, a writer uploads the dataset's large files as they grow, and folder() gets only the others.
  void send_to(std::optional<Destination> destination) { destination_ = std::move(destination); }
  const std::optional<Destination>& destination() const noexcept { return destination_; }

  /// Throws DatasetError if this process has stood still for so long that another has taken the folders over.
  /// Call it before writing a file that vouches for the others.
  void check_held() const;

  /// Calls `change` while no other process, on any machine, changes the output.
  void take_turn(FunctionRef<void()> change) const;

  /// Puts folder(), whose files must have been synced, in the place of `output`, durably. Readers see the
  /// old dataset or the new one. Throws as check_replaceable() does.
  /// `check` may throw to stop it, and is called while no other process changes the output.
  void publish_as(const std::filesystem::path& output, const std::function<void()>& check = {});

 private:
  std::filesystem::path hidden(std::string_view role) const;
  void claim_scratch();
  void with_turn_on(const std::filesystem::path& turn, FunctionRef<void()> change) const;

  std::filesystem::path output_;
  bool works_inside_;
  std::function<void()> poll_;
  /// Removes the lock's file once all else is done.
  std::shared_ptr<const File> lock_;
  std::unique_ptr<Claim> claim_;
  std::filesystem::path folder_;
  std::optional<Destination> destination_;
  bool keep_ = false;
};

}  // namespace tokenmill
