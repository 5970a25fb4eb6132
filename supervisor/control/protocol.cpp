#include "control/protocol.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "os/local_socket.hpp"
#include "os/service.hpp"

namespace gpusup::control {
namespace {

using nlohmann::json;

constexpr int version = 1;
// In the order of Request::Command.
const Words commands{"status", "status_json", "console", "reload", "start", "stop", "restart", "forget", "move"};

std::string line_of(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace

Response Response::failed(int status, const Error& error) {
  return {status, "", "error: " + printable(error.text()) + "\n"};
}

std::string encode(const Request& request) {
  json fields{{"version", version},      {"command", commands.at(static_cast<std::size_t>(request.command))},
              {"what", request.what},    {"to", request.to},
              {"width", request.width},  {"height", request.height},
              {"colour", request.colour}};
  if (request.duration) fields["for_ms"] = request.duration->count();
  return line_of(fields);
}

// The output follows the line as it is, since escaping a long status would cost more than making it.
std::string encode(const Response& response) {
  return line_of({{"status", response.status}, {"err", response.err}}) + "\n" + response.out;
}

Result<Request> decode_request(const std::string& text) try {
  const json fields = json::parse(text);
  if (fields.at("version") != version) return Error{"the running gpusup is of another version", "Restart it."};
  const auto command = std::ranges::find(commands, fields.at("command").get<std::string>());
  if (command == commands.end()) return Error{"the running gpusup does not know this command", "Restart it."};
  const auto bounded = [&](const char* key, double usual, double most) {
    return std::clamp(fields.value(key, usual), 1.0, most);
  };
  Request request{.command = static_cast<Request::Command>(command - commands.begin()),
                  .what = fields.value("what", ""),
                  .to = fields.value("to", ""),
                  .width = static_cast<std::size_t>(bounded("width", 100, 1000)),
                  .height = static_cast<std::size_t>(bounded("height", 24, 2000)),
                  .colour = fields.value("colour", false)};
  if (fields.contains("for_ms")) request.duration = Duration(static_cast<Duration::rep>(bounded("for_ms", 1, 1e12)));
  return request;
} catch (const json::exception&) {
  return Error{"this is not a request that gpusup understands"};
}

Response ask(const std::filesystem::path& state_folder, const Request& request) {
  // A move waits for a worker to write its checkpoint.
  const auto answer =
      os::ask_local_server(state_folder, encode(request), request.command == Request::Command::move ? 10min : 10s);
  if (!answer) return Response::failed(trouble, answer.error());
  if (!*answer) {
    const bool is_services = state_folder == os::state_folder_of(os::ServiceKind::system);
    return {not_running, "",
            printable(fmt::format("gpusup is not running with the state directory {}. {}", state_folder.string(),
                                  is_services ? "That is the service's; `gpusup service install` starts it."
                                              : "`gpusup run` starts it.")) +
                "\n"};
  }
  const std::string& text = **answer;
  const auto end = text.find('\n');
  const json head = json::parse(text.substr(0, end), nullptr, false);
  if (end == std::string::npos || !head.is_object())
    return Response::failed(trouble, {"gpusup's answer was cut short", "Try again."});
  return {head.value("status", int{trouble}), text.substr(end + 1), head.value("err", "")};
}

}  // namespace gpusup::control
