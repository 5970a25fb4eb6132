#include "os/local_socket.hpp"

#include <fmt/format.h>

#include <array>

#include "os/windows/pipe.hpp"

namespace gpusup::os {
namespace {

std::wstring pipe_name(const std::filesystem::path& state_folder) {
  return wide(fmt::format(R"(\\.\pipe\gpusup-{:08x})", fingerprint(lower(state_folder.generic_string()))));
}

Handle new_instance(const std::wstring& name, DWORD flags) {
  return Handle(CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                                 PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, 1 << 16, 1 << 14, 0,
                                 PrivateAccess().get()));
}

class Server : public LocalServer {
 public:
  Server(Loop& loop, std::wstring name, Handle first, Handler handler)
      : loop_(loop), name_(std::move(name)), clients_(loop, std::move(handler)), retry_(loop) {
    listen(std::move(first));
  }

 private:
  void listen(Handle instance) {
    if (!instance) return retry_.after(100ms, [this] { listen(new_instance(name_, 0)); });
    waiting_ = std::make_unique<Pipe>(loop_, std::move(instance));
    waiting_->accept([this] {
      clients_.add(std::move(waiting_));
      listen(new_instance(name_, 0));
    });
  }

  Loop& loop_;
  std::wstring name_;
  Connections clients_;
  Timer retry_;
  std::unique_ptr<Pipe> waiting_;
};

// The number of bytes, which is 0 at the end; nothing after the timeout.
template <typename Start>
std::optional<DWORD> transfer(const Handle& pipe, Duration patience, Start start) {
  const Handle event(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  OVERLAPPED operation{.hEvent = event.get()};
  if (!start(&operation) && GetLastError() != ERROR_IO_PENDING) return 0;
  const bool in_time = WaitForSingleObject(event.get(), static_cast<DWORD>(patience.count())) == WAIT_OBJECT_0;
  if (!in_time) CancelIoEx(pipe.get(), &operation);
  DWORD length = 0;
  GetOverlappedResult(pipe.get(), &operation, &length, TRUE);
  return in_time ? std::optional(length) : std::nullopt;
}

}  // namespace

Result<std::unique_ptr<LocalServer>> LocalServer::listen(Loop& loop, const std::filesystem::path& state_folder,
                                                         Handler handler) {
  // Insisting on the first instance keeps another user from having made the pipe, with rights of their choosing.
  Handle first = new_instance(pipe_name(state_folder), FILE_FLAG_FIRST_PIPE_INSTANCE);
  if (!first) return Error{"the control pipe cannot be made: " + last_error()};
  return std::unique_ptr<LocalServer>(
      std::make_unique<Server>(loop, pipe_name(state_folder), std::move(first), std::move(handler)));
}

Result<std::optional<std::string>> ask_local_server(const std::filesystem::path& state_folder,
                                                    const std::string& request, Duration patience) {
  const std::wstring name = pipe_name(state_folder);
  HANDLE opened = INVALID_HANDLE_VALUE;
  while ((opened = CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                               FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, nullptr)) ==
         INVALID_HANDLE_VALUE) {
    if (GetLastError() == ERROR_FILE_NOT_FOUND) return std::optional<std::string>();
    if (GetLastError() != ERROR_PIPE_BUSY)
      return unreachable(state_folder, last_error(), "Open the terminal with \"Run as administrator\".");
    if (!WaitNamedPipeW(name.c_str(), static_cast<DWORD>(patience.count())) && GetLastError() == ERROR_SEM_TIMEOUT)
      return unanswered(patience);
  }
  const Handle pipe(opened);
  const std::string line = request + "\n";
  auto length = transfer(pipe, patience, [&](OVERLAPPED* operation) {
    return WriteFile(opened, line.data(), static_cast<DWORD>(line.size()), nullptr, operation);
  });
  std::string answer;
  for (std::array<char, 1 << 16> buffer; length > 0U; answer.append(buffer.data(), length.value_or(0))) {
    length = transfer(pipe, patience, [&](OVERLAPPED* operation) {
      return ReadFile(opened, buffer.data(), buffer.size(), nullptr, operation);
    });
  }
  if (!length) return unanswered(patience);
  return answer.empty() ? std::nullopt : std::optional(answer);
}

}  // namespace gpusup::os
