#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "model/result.hpp"
#include "os/loop.hpp"

/// One line in and one answer out for each connection, between processes on this machine.
namespace gpusup::os {

/// Open to its owner and group only. A client that is slow, silent or too talkative is dropped.
class LocalServer {
 public:
  /// May be called later, but only once.
  using Reply = std::function<void(std::string)>;
  using Handler = std::function<void(const std::string& request, const Reply&)>;

  /// The caller must hold the state folder's lock.
  static Result<std::unique_ptr<LocalServer>> listen(Loop& loop, const std::filesystem::path& state_folder,
                                                     Handler handler);
  virtual ~LocalServer() = default;
};

/// Nothing if no server is listening.
Result<std::optional<std::string>> ask_local_server(const std::filesystem::path& state_folder,
                                                    const std::string& request, Duration patience);

}  // namespace gpusup::os
