#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace gpusup::store {

/// A thread for writes that may block for ever, so that the event loop never does. A task must own all that it
/// uses, since a thread that is still blocked at the end is left behind.
class Background {
 public:
  Background();
  /// Gives the queued tasks a few seconds.
  ~Background();

  /// Drops the task, and says so, when too many are waiting.
  bool submit(std::function<void()> task);

  /// If so, the program must end without running destructors or flushing streams.
  static bool any_left_behind();

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  std::thread thread_;
};

}  // namespace gpusup::store
