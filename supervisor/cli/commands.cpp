#include "cli/commands.hpp"

#include <functional>
#include <map>

#include "os/children.hpp"
#include "os/terminal.hpp"

namespace gpusup::cli {

int main(const Words& argv) {
  if (const auto status = os::run_internal_duty(argv)) return *status;
  const auto parsed = parse_options(argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;

  using enum control::Request::Command;
  const auto remote = [](control::Request::Command command) { return std::bind_front(send, command); };
  const std::map<std::string, std::function<int(const Options&)>> commands{{"run", run},
                                                                           {"service", service},
                                                                           {"devices", devices},
                                                                           {"plan", plan},
                                                                           {"init", init},
                                                                           {"status", cli::status},
                                                                           {"logs", logs},
                                                                           {"events", events},
                                                                           {"rates", rates},
                                                                           {"reload", remote(reload)},
                                                                           {"start", remote(start)},
                                                                           {"stop", remote(stop)},
                                                                           {"restart", remote(restart)},
                                                                           {"forget", remote(forget)},
                                                                           {"move", remote(move)}};
  const auto& options = std::get<Options>(parsed);
  return commands.at(options.command)(options);
}

report::Screen screen_of(std::FILE* stream) {
  const auto size = os::terminal_size(stream);
  if (!size) return {};
  return {size->width, size->height, !os::variable("NO_COLOR") && os::variable("TERM") != "dumb"};
}

int print(const control::Response& response) {
  std::fputs(response.err.c_str(), stderr);
  const bool written = std::fputs(response.out.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  return written ? response.status : control::trouble;
}

int fail(int status, const Error& error) { return print(control::Response::failed(status, error)); }

}  // namespace gpusup::cli
