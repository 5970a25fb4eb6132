#pragma once

#include <filesystem>
#include <map>

#include "os/children.hpp"
#include "os/windows/pipe.hpp"

/// The guard is a second process with no console. It sends workers their Ctrl-C, which takes joining their console,
/// and it holds their jobs open, so that they can save their work when the supervisor is killed.
namespace gpusup::os {

inline constexpr const char* guard_argument = "--worker-guard";

/// What the guard knows of one worker.
struct Ward {
  ChildId child = 0;
  HANDLE job = nullptr, output = nullptr;  ///< The guard's own copies travel with the first message.
  DWORD leader = 0;
  Duration timeout{};
  bool is_to_stop = false, gone = false;
};

/// The supervisor's end. It replaces a guard that has died.
class GuardLink {
 public:
  GuardLink(Loop& loop, const std::filesystem::path& state_folder, Children::LeftoverHandler report);
  ~GuardLink();

  /// Its handles must stay open until it is gone.
  void tell(const Ward& ward);

 private:
  void await_earlier_guard(Duration waited);
  void start();
  void send(Ward ward, bool is_new);

  Loop& loop_;
  std::filesystem::path lock_path_;
  Children::LeftoverHandler report_;
  Timer retry_;
  Handle lock_, input_;
  std::unique_ptr<ProcessWatch> process_;
  std::map<ChildId, Ward> wards_;
};

}  // namespace gpusup::os
