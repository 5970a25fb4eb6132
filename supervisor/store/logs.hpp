#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "model/config.hpp"
#include "model/launch.hpp"
#include "store/background.hpp"

namespace gpusup::store {

/// Relative to the logs folder. Like the work directory, it follows the card.
std::string log_name(const WorkerName& name);

/// "0.log" for 0, "0.log.1" for the one before it, and so on.
std::filesystem::path rotated(const std::filesystem::path& log, int age);

/// Capped, rotated logs. What a slow or full disk cannot take is dropped and counted; appending never waits.
class Logs {
 public:
  explicit Logs(const std::filesystem::path& folder);
  ~Logs();

  void set_limits(const LogLimits& limits);
  /// `lines` must end with a newline.
  void append(const std::string& name, std::string_view lines);

  /// What has been dropped lately, in words.
  [[nodiscard]] std::optional<std::string> trouble() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  Background background_;
};

}  // namespace gpusup::store
