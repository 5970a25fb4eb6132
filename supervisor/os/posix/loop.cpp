#include "os/loop.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <list>

#include "os/posix/descriptor.hpp"

namespace gpusup::os {
namespace {

namespace asio = boost::asio;

// Asio still runs a handler that was already queued when its object is cancelled or destroyed.
auto while_alive(std::weak_ptr<void> owner, Callback then) {
  return [owner = std::move(owner), then = std::move(then)](const boost::system::error_code& error, auto...) {
    if (error != asio::error::operation_aborted && !owner.expired()) then();
  };
}

}  // namespace

struct Loop::Impl {
  asio::io_context context{1};
  std::list<SignalWatch> signals;
};

Loop::Loop() : impl_(std::make_shared<Impl>()) {}
Loop::~Loop() = default;
void Loop::run() { impl_->context.run(); }
void Loop::stop() { impl_->context.stop(); }

std::function<void(Callback)> Loop::poster() const {
  return [loop = std::weak_ptr(impl_)](Callback then) {
    if (const auto alive = loop.lock()) asio::post(alive->context, std::move(then));
  };
}

void Loop::on_requests(Callback stop, Callback reload) {
  // A closed terminal or a file at its size limit is an error to get over, not a reason to die.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  impl_->signals.emplace_back(*this, SIGHUP, std::move(reload));
  impl_->signals.emplace_back(*this, SIGINT, stop);
  impl_->signals.emplace_back(*this, SIGTERM, std::move(stop));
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

struct Watch::Impl : asio::posix::stream_descriptor {
  using asio::posix::stream_descriptor::stream_descriptor;
};

Watch::Watch(Loop& loop, Descriptor descriptor)
    : descriptor_(std::move(descriptor)), impl_(std::make_shared<Impl>(loop.impl().context, descriptor_.get())) {}

// Releasing takes it out of the epoll set, which closing would not do while another process holds a copy.
Watch::~Watch() { impl_->release(); }

void Watch::when_readable(Callback then) { impl_->async_wait(Impl::wait_read, while_alive(impl_, std::move(then))); }
void Watch::when_writable(Callback then) { impl_->async_wait(Impl::wait_write, while_alive(impl_, std::move(then))); }

struct SignalWatch::Impl : std::enable_shared_from_this<Impl> {
  Impl(asio::io_context& context, int signal, Callback callback) : set(context, signal), then(std::move(callback)) {}

  void wait() {
    set.async_wait(while_alive(weak_from_this(), [this] {
      wait();
      then();
    }));
  }

  asio::signal_set set;
  Callback then;
};

SignalWatch::SignalWatch(Loop& loop, int signal, Callback then)
    : impl_(std::make_shared<Impl>(loop.impl().context, signal, std::move(then))) {
  impl_->wait();
}

SignalWatch::~SignalWatch() = default;

}  // namespace gpusup::os
