#include "os/posix/descriptor.hpp"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <list>

#include "os/asio.hpp"

namespace gpusup::os {

void Loop::on_requests(Callback stop, Callback reload) {
  // A closed terminal or a file at its size limit is an error to get over, not a reason to die.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  const auto signals = std::make_shared<std::list<SignalWatch>>();
  impl_->requests = signals;
  signals->emplace_back(*this, SIGHUP, std::move(reload));
  signals->emplace_back(*this, SIGINT, stop);
  signals->emplace_back(*this, SIGTERM, std::move(stop));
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
