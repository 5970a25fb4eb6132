#pragma once

#include <map>
#include <memory>

#include "os/local_socket.hpp"

namespace gpusup::os {

/// One client, as a platform's LocalServer hands it over. It calls back later, and never after it is destroyed.
class Connection {
 public:
  virtual ~Connection() = default;

  /// Empty when the client has gone.
  virtual void read(std::function<void(std::string_view)> then) = 0;
  virtual void write(std::string text, Callback then) = 0;
};

/// The clients of a LocalServer, with the limits that keep them from hurting anybody.
class Connections {
 public:
  Connections(Loop& loop, LocalServer::Handler handler) : loop_(loop), handler_(std::move(handler)) {}

  void add(std::unique_ptr<Connection> connection);

 private:
  struct Client {
    Client(Loop& loop, std::unique_ptr<Connection> accepted) : connection(std::move(accepted)), deadline(loop) {}

    std::unique_ptr<Connection> connection;
    Timer deadline;
    std::string request;
  };

  void receive(std::uint64_t id);
  void answer(std::uint64_t id, std::string text);

  Loop& loop_;
  LocalServer::Handler handler_;
  std::map<std::uint64_t, Client> clients_;
  std::uint64_t last_client_ = 0;
};

Error unreachable(const std::filesystem::path& state_folder, const std::string& cause, std::string remedy);
Error unanswered(Duration patience);

}  // namespace gpusup::os
