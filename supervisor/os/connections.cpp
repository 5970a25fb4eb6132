#include "os/connections.hpp"

#include <fmt/format.h>

namespace gpusup::os {
namespace {

constexpr std::size_t longest_request = 1 << 14, most_clients = 64;
constexpr Duration client_patience = 10s;

}  // namespace

void Connections::add(std::unique_ptr<Connection> connection) {
  // The oldest goes, so that idle connections cannot lock a real one out.
  if (clients_.size() == most_clients) clients_.erase(clients_.begin());
  const std::uint64_t id = ++last_client_;
  clients_.try_emplace(id, loop_, std::move(connection)).first->second.deadline.after(client_patience, [this, id] {
    clients_.erase(id);
  });
  receive(id);
}

void Connections::receive(std::uint64_t id) {
  clients_.at(id).connection->read([this, id](std::string_view bytes) {
    Client& client = clients_.at(id);
    client.request += bytes;
    if (const auto end = client.request.find('\n'); end != std::string::npos) {
      client.deadline.cancel();
      handler_(client.request.substr(0, end), [this, id](std::string text) { answer(id, std::move(text)); });
    } else if (bytes.empty() || client.request.size() > longest_request) {
      clients_.erase(id);
    } else {
      receive(id);
    }
  });
}

void Connections::answer(std::uint64_t id, std::string text) {
  if (!clients_.contains(id)) return;
  const auto drop = [this, id] { clients_.erase(id); };
  clients_.at(id).deadline.after(client_patience, drop);
  clients_.at(id).connection->write(std::move(text), drop);
}

Error unreachable(const std::filesystem::path& state_folder, const std::string& cause, std::string remedy) {
  return {fmt::format("gpusup cannot be reached through {}: {}", state_folder.string(), cause), std::move(remedy)};
}

Error unanswered(Duration patience) {
  return {fmt::format("gpusup did not answer within {}", format_duration(patience)), "It may be frozen or suspended."};
}

}  // namespace gpusup::os
