#pragma once

#include <functional>
#include <memory>

#include "model/time.hpp"

namespace gpusup::os {

using Callback = std::function<void()>;

/// The event loop. Everything in `os` that takes one calls back on the thread that runs it, and never after it has
/// been destroyed.
class Loop {
 public:
  struct Impl;

  Loop();
  ~Loop();

  void run();
  void stop();

  /// A way for other threads to have something called on the loop. It may outlive the loop, and then does nothing.
  [[nodiscard]] std::function<void(Callback)> poster() const;

  /// Ctrl-C or a request to terminate, and a request to reload.
  void on_requests(Callback stop, Callback reload);

  [[nodiscard]] Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  /// Replaces the wait that is under way, if any.
  void after(Duration delay, Callback then);
  void cancel();

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace gpusup::os
