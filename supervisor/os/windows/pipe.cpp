// Asio must come before windows.h.
#include "os/asio.hpp"

#include <array>
#include <boost/asio/windows/object_handle.hpp>
#include <boost/asio/windows/overlapped_ptr.hpp>
#include <boost/asio/windows/stream_handle.hpp>
#include <boost/asio/write.hpp>

#include "os/windows/pipe.hpp"

namespace gpusup::os {

/// An operation keeps this alive, since Windows uses the buffers until it has completed.
struct Pipe::Impl {
  Impl(asio::io_context& loop, HANDLE handle) : context(loop), stream(loop, handle) {}

  asio::io_context& context;
  asio::windows::stream_handle stream;
  std::array<char, 1 << 14> incoming{};
  std::string outgoing;
};

Pipe::Pipe(Loop& loop, Handle handle) : impl_(std::make_shared<Impl>(loop.impl().context, handle.release())) {}

Pipe::~Pipe() {
  // Closing cancels nothing while the guard holds a copy of the handle.
  CancelIoEx(get(), nullptr);
  boost::system::error_code ignored;
  std::ignore = impl_->stream.close(ignored);
}

HANDLE Pipe::get() const { return impl_->stream.native_handle(); }

void Pipe::read(std::function<void(std::string_view)> then) {
  impl_->stream.async_read_some(
      asio::buffer(impl_->incoming),
      [this, impl = impl_, then = std::move(then)](const boost::system::error_code& error, std::size_t length) {
        if (!impl->stream.is_open()) return;
        // A program may write nothing, which is not the end.
        length == 0 && !error ? read(then) : then({impl->incoming.data(), length});
      });
}

void Pipe::write(std::string text, Callback then) {
  impl_->outgoing = std::move(text);
  asio::async_write(impl_->stream, asio::buffer(impl_->outgoing),
                    [impl = impl_, then = std::move(then)](const boost::system::error_code&, std::size_t) {
                      if (impl->stream.is_open()) then();
                    });
}

void Pipe::accept(Callback then) {
  asio::windows::overlapped_ptr operation(
      impl_->context, [impl = impl_, then = std::move(then)](const boost::system::error_code&, std::size_t) {
        if (impl->stream.is_open()) then();
      });
  if (ConnectNamedPipe(get(), operation.get()) || GetLastError() == ERROR_IO_PENDING) {
    operation.release();
  } else {
    operation.complete({}, 0);
  }
}

struct ProcessWatch::Impl : asio::windows::object_handle {
  using asio::windows::object_handle::object_handle;
};

ProcessWatch::ProcessWatch(Loop& loop, Handle process, Callback then)
    : impl_(std::make_shared<Impl>(loop.impl().context, process.release())) {
  impl_->async_wait(while_alive(impl_, std::move(then)));
}

ProcessWatch::~ProcessWatch() = default;

HANDLE ProcessWatch::get() const { return impl_->native_handle(); }

}  // namespace gpusup::os
