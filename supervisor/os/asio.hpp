#pragma once

#include <boost/asio/io_context.hpp>
#include <memory>

#include "os/loop.hpp"

/// The inside of the loop, for the few files of this folder that need it. It is slow to compile.
namespace gpusup::os {

namespace asio = boost::asio;

struct Loop::Impl {
  asio::io_context context{1};
  std::shared_ptr<void> requests;  ///< Whatever the platform needs for on_requests().
};

/// Asio still runs a handler that was already queued when its object is cancelled or destroyed.
inline auto while_alive(std::weak_ptr<void> owner, Callback then) {
  return [owner = std::move(owner), then = std::move(then)](const boost::system::error_code& error, auto...) {
    if (error != asio::error::operation_aborted && !owner.expired()) then();
  };
}

}  // namespace gpusup::os
