#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "model/result.hpp"
#include "model/text.hpp"
#include "model/time.hpp"

/// What the command line and a running supervisor say to each other: one line of JSON each way.
namespace gpusup::control {

enum ExitStatus : int { success = 0, trouble = 1, misuse = 2, not_running = 3 };

struct Request {
  enum class Command { status, status_json, console, reload, start, stop, restart, forget, move };

  Command command = Command::status;
  std::string what, to;
  std::optional<Duration> duration;
  std::size_t width = 100, height = 24;
  bool colour = false;

  bool operator==(const Request&) const = default;
};

/// What the command is to print, and how it is to exit.
struct Response {
  int status = success;
  std::string out, err;

  static Response failed(int status, const Error& error);
};

std::string encode(const Request& request);
std::string encode(const Response& response);
Result<Request> decode_request(const std::string& text);

/// Asks the supervisor that runs with this state folder. Not reaching it is a response like any other.
Response ask(const std::filesystem::path& state_folder, const Request& request);

}  // namespace gpusup::control
