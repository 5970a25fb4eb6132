#include "os/loop.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "os/asio.hpp"

namespace gpusup::os {

Loop::Loop() : impl_(std::make_shared<Impl>()) {}
Loop::~Loop() = default;
void Loop::run() {
  impl_->context.restart();
  impl_->context.run();
}
void Loop::stop() { impl_->context.stop(); }

std::function<void(Callback)> Loop::poster() const {
  return [loop = std::weak_ptr(impl_)](Callback then) {
    if (const auto alive = loop.lock()) asio::post(alive->context, std::move(then));
  };
}

struct Timer::Impl {
  explicit Impl(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  std::shared_ptr<bool> wait;
};

Timer::Timer(Loop& loop) : impl_(std::make_shared<Impl>(loop.impl().context)) {}
Timer::~Timer() = default;

void Timer::after(Duration delay, Callback then) {
  impl_->wait = std::make_shared<bool>();
  impl_->timer.expires_after(delay);
  impl_->timer.async_wait(while_alive(impl_->wait, std::move(then)));
}

void Timer::cancel() {
  impl_->wait.reset();
  impl_->timer.cancel();
}

}  // namespace gpusup::os
