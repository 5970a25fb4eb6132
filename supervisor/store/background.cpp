#include "store/background.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "model/time.hpp"

namespace gpusup::store {
namespace {

constexpr std::size_t most_waiting = 4096;
bool left_behind = false;

}  // namespace

struct Background::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> tasks;
  bool closing = false, finished = false;

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return closing || !tasks.empty(); });
      if (tasks.empty()) break;
      auto task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
    }
    finished = true;
    changed.notify_all();
  }
};

Background::Background() : queue_(std::make_shared<Queue>()), thread_([queue = queue_] { queue->work(); }) {}

Background::~Background() {
  std::unique_lock lock(queue_->mutex);
  queue_->closing = true;
  queue_->changed.notify_all();
  const bool finished = queue_->changed.wait_for(lock, 2s, [&] { return queue_->finished; });
  lock.unlock();
  finished ? thread_.join() : thread_.detach();
  left_behind |= !finished;
}

bool Background::submit(std::function<void()> task) {
  {
    const std::scoped_lock lock(queue_->mutex);
    if (queue_->tasks.size() >= most_waiting) return false;
    queue_->tasks.push_back(std::move(task));
  }
  queue_->changed.notify_all();
  return true;
}

bool Background::any_left_behind() { return left_behind; }

}  // namespace gpusup::store
