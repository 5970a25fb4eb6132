#include "os/local_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>

#include "os/connections.hpp"
#include "os/posix/descriptor.hpp"

namespace gpusup::os {
namespace {

constexpr const char* socket_name = "control.sock";

/// A socket's address holds only about a hundred bytes, so it is given relative to the open folder.
struct Address {
  explicit Address(const std::filesystem::path& path) : folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.get(), socket_name);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  Descriptor folder;
  sockaddr_un address{.sun_family = AF_UNIX};
};

class SocketConnection : public Connection {
 public:
  SocketConnection(Loop& loop, Descriptor descriptor) : socket_(loop, std::move(descriptor)) {}

  void read(std::function<void(std::string_view)> then) override {
    socket_.when_readable([this, then = std::move(then)] {
      std::array<char, 4096> buffer;
      const ssize_t length = ::read(socket_.get(), buffer.data(), buffer.size());
      if (length < 0 && errno == EAGAIN) return read(then);
      then({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))});
    });
  }

  void write(std::string text, Callback then) override {
    unsent_ = text_ = std::move(text);
    transmit(std::move(then));
  }

 private:
  void transmit(Callback then) {
    socket_.when_writable([this, then = std::move(then)] {
      const ssize_t length = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
      if (length > 0) unsent_.remove_prefix(static_cast<std::size_t>(length));
      unsent_.empty() || (length < 0 && errno != EAGAIN) ? then() : transmit(then);
    });
  }

  Watch socket_;
  std::string text_;
  std::string_view unsent_;
};

class Server : public LocalServer {
 public:
  Server(Loop& loop, Descriptor listener, Descriptor folder, Handler handler)
      : loop_(loop),
        listener_(loop, std::move(listener)),
        folder_(std::move(folder)),
        clients_(loop, std::move(handler)),
        retry_(loop) {
    accept_clients();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override { unlinkat(folder_.get(), socket_name, 0); }

 private:
  void accept_clients() {
    listener_.when_readable([this] {
      Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!accepted && errno != EAGAIN) return retry_.after(100ms, [this] { accept_clients(); });
      accept_clients();
      if (accepted) clients_.add(std::make_unique<SocketConnection>(loop_, std::move(accepted)));
    });
  }

  Loop& loop_;
  Watch listener_;
  Descriptor folder_;
  Connections clients_;
  Timer retry_;
};

}  // namespace

Result<std::unique_ptr<LocalServer>> LocalServer::listen(Loop& loop, const std::filesystem::path& state_folder,
                                                         Handler handler) {
  Address address(state_folder);
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  unlinkat(address.folder.get(), socket_name, 0);
  // Nobody can connect before listen(), so the mode is in place in time.
  if (bind(listener.get(), address.get(), sizeof address.address) != 0 ||
      fchmodat(address.folder.get(), socket_name, 0660, 0) != 0 || ::listen(listener.get(), SOMAXCONN) != 0) {
    return Error{fmt::format("the socket {} cannot be made: {}", (state_folder / socket_name).string(), last_error())};
  }
  return std::unique_ptr<LocalServer>(
      std::make_unique<Server>(loop, std::move(listener), std::move(address.folder), std::move(handler)));
}

Result<std::optional<std::string>> ask_local_server(const std::filesystem::path& state_folder,
                                                    const std::string& request, Duration patience) {
  const Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval timeout{.tv_sec = std::chrono::ceil<std::chrono::seconds>(patience).count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(connection.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
  const Address address(state_folder);
  if (!address.folder || connect(connection.get(), address.get(), sizeof address.address) != 0) {
    if (errno == ENOENT || errno == ECONNREFUSED) return std::optional<std::string>();
    return unreachable(state_folder, last_error(), "Use sudo, or join the group of the user that runs gpusup.");
  }
  const std::string line = request + "\n";
  std::string answer;
  ssize_t length = send(connection.get(), line.data(), line.size(), MSG_NOSIGNAL);
  for (std::array<char, 1 << 16> buffer;
       length > 0 && (length = read(connection.get(), buffer.data(), buffer.size())) > 0;) {
    answer.append(buffer.data(), static_cast<std::size_t>(length));
  }
  if (length < 0 && errno == EAGAIN) return unanswered(patience);
  // One that hangs up without a word was on its way out.
  return answer.empty() ? std::nullopt : std::optional(answer);
}

}  // namespace gpusup::os
