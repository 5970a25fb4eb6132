#pragma once

#include <functional>
#include <vector>

#include "daemon/errand.hpp"
#include "model/device.hpp"

namespace gpusup::daemon {

/// `gpusup-worker`, which lies beside this program, with these arguments.
os::Command worker_command(const Words& arguments);

/// Asks OpenCL for its devices, in a child process so that no driver can hang or crash this one.
class Prober {
 public:
  using Handler = std::function<void(Result<std::vector<Platform>>)>;

  explicit Prober(Machine& machine) : machine_(machine), refusal_(machine.loop) {}

  /// Answers later. After a probe that timed out, the next gets longer, for the sake of a slow boot.
  void probe(Duration timeout, Handler handler);

 private:
  Machine& machine_;
  os::Timer refusal_;
  int alive_ = 0, patience_ = 1;
};

}  // namespace gpusup::daemon
