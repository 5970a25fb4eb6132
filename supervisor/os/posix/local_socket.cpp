#include "os/local_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <map>

#include "os/posix/descriptor.hpp"

namespace gpusup::os {
namespace {

constexpr const char* socket_name = "control.sock";
constexpr std::size_t longest_request = 1 << 14, most_clients = 64;
constexpr Duration client_patience = 10s;

/// A socket's address holds only about a hundred bytes, so it is given relative to the open folder.
struct Address {
  explicit Address(const std::filesystem::path& path) : folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}", folder.get(), socket_name);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  Descriptor folder;
  sockaddr_un address{.sun_family = AF_UNIX};
};

class Server : public LocalServer {
 public:
  Server(Loop& loop, Descriptor listener, Descriptor folder, Handler handler)
      : loop_(loop),
        listener_(loop, std::move(listener)),
        folder_(std::move(folder)),
        handler_(std::move(handler)),
        retry_(loop) {
    accept_clients();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override { unlinkat(folder_.get(), socket_name, 0); }

 private:
  struct Client {
    Client(Loop& loop, Descriptor descriptor) : socket(loop, std::move(descriptor)), deadline(loop) {}

    Watch socket;
    Timer deadline;
    std::string text;
    std::size_t sent = 0;
  };

  void accept_clients() {
    listener_.when_readable([this] {
      Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!accepted && errno != EAGAIN) return retry_.after(100ms, [this] { accept_clients(); });
      accept_clients();
      if (!accepted) return;
      // The oldest goes, so that idle connections cannot lock a real one out.
      if (clients_.size() == most_clients) clients_.erase(clients_.begin());
      clients_.try_emplace(++last_client_, loop_, std::move(accepted));
      set_deadline(last_client_);
      receive(last_client_);
    });
  }

  void set_deadline(std::uint64_t id) {
    clients_.at(id).deadline.after(client_patience, [this, id] { clients_.erase(id); });
  }

  void receive(std::uint64_t id) {
    Client& client = clients_.at(id);
    std::array<char, 4096> buffer;
    const ssize_t length = read(client.socket.get(), buffer.data(), buffer.size());
    if (length > 0) client.text.append(buffer.data(), static_cast<std::size_t>(length));
    if (const auto end = client.text.find('\n'); end != std::string::npos) {
      client.deadline.cancel();
      handler_(client.text.substr(0, end), [this, id](std::string answer) {
        if (!clients_.contains(id)) return;
        clients_.at(id).text = std::move(answer);
        transmit(id);
      });
    } else if (length == 0 || (length < 0 && errno != EAGAIN) || client.text.size() > longest_request) {
      clients_.erase(id);
    } else {
      client.socket.when_readable([this, id] { receive(id); });
    }
  }

  void transmit(std::uint64_t id) {
    Client& client = clients_.at(id);
    const ssize_t length =
        send(client.socket.get(), &client.text[client.sent], client.text.size() - client.sent, MSG_NOSIGNAL);
    if (client.sent == 0) set_deadline(id);
    if (length > 0) client.sent += static_cast<std::size_t>(length);
    if (client.sent == client.text.size() || (length < 0 && errno != EAGAIN)) {
      clients_.erase(id);
    } else {
      client.socket.when_writable([this, id] { transmit(id); });
    }
  }

  Loop& loop_;
  Watch listener_;
  Descriptor folder_;
  Handler handler_;
  Timer retry_;
  std::map<std::uint64_t, Client> clients_;
  std::uint64_t last_client_ = 0;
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
    return Error{fmt::format("gpusup cannot be reached through {}: {}", state_folder.string(), last_error()),
                 "Run this as the user that runs gpusup, or join that user's group."};
  }
  const std::string line = request + "\n";
  std::string answer;
  ssize_t length = send(connection.get(), line.data(), line.size(), MSG_NOSIGNAL);
  for (std::array<char, 1 << 16> buffer;
       length > 0 && (length = read(connection.get(), buffer.data(), buffer.size())) > 0;) {
    answer.append(buffer.data(), static_cast<std::size_t>(length));
  }
  if (length < 0 && errno == EAGAIN) {
    return Error{fmt::format("gpusup did not answer within {}", format_duration(patience)),
                 "It may be frozen or suspended."};
  }
  // One that hangs up without a word was on its way out.
  return answer.empty() ? std::nullopt : std::optional(answer);
}

}  // namespace gpusup::os
