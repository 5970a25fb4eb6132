#pragma once

#include <functional>
#include <memory>

#include "os/connections.hpp"
#include "os/windows/win32.hpp"

namespace gpusup::os {

/// Our end of a named pipe that was made for overlapped use, on the loop.
class Pipe : public Connection {
 public:
  Pipe(Loop& loop, Handle handle);
  ~Pipe() override;

  [[nodiscard]] HANDLE get() const;
  void read(std::function<void(std::string_view)> then) override;
  void write(std::string text, Callback then) override;
  /// Waits for a client.
  void accept(Callback then);

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Owns a process's handle, and calls back once when the process has ended.
class ProcessWatch {
 public:
  ProcessWatch(Loop& loop, Handle process, Callback then);
  ~ProcessWatch();

  [[nodiscard]] HANDLE get() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace gpusup::os
