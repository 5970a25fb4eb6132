#pragma once

#include <unistd.h>

#include <cerrno>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "os/loop.hpp"

namespace gpusup::os {

inline std::string last_error() { return std::generic_category().message(errno); }

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

/// Owns a descriptor, and calls back once when it is ready.
class Watch {
 public:
  Watch(Loop& loop, Descriptor descriptor);
  ~Watch();

  [[nodiscard]] int get() const { return descriptor_.get(); }
  void when_readable(Callback then);
  void when_writable(Callback then);

 private:
  struct Impl;
  Descriptor descriptor_;
  std::shared_ptr<Impl> impl_;
};

/// Calls back after each arrival of a signal.
class SignalWatch {
 public:
  SignalWatch(Loop& loop, int signal, Callback then);
  ~SignalWatch();

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace gpusup::os
