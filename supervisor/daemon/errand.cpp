#include "daemon/errand.hpp"

#include <fmt/format.h>

#include <utility>

namespace gpusup::daemon {
namespace {

constexpr std::size_t most_output = 4 << 20;

struct Errand {
  Errand(os::Loop& loop, std::function<void(const ErrandResult&)> callback)
      : deadline(loop), finished(std::move(callback)) {}

  void finish() {
    if (finished) std::exchange(finished, nullptr)(result);
  }

  os::Timer deadline;
  std::function<void(const ErrandResult&)> finished;
  ErrandResult result;
};

}  // namespace

std::optional<std::string> ErrandResult::failure(Duration timeout) const {
  if (timed_out) return fmt::format("it did not finish within {}", format_duration(timeout));
  if (exit.succeeded()) return std::nullopt;
  const std::string_view text = trim(output), last_line = text.substr(text.rfind('\n') + 1);
  return last_line.empty() ? exit.description
                           : fmt::format("{}: {}", exit.description, shorten(printable(last_line), 200));
}

void run_errand(Machine& machine, const os::Command& command, Duration timeout,
                std::function<void(const ErrandResult&)> finished, os::Callback gone) {
  const auto errand = std::make_shared<Errand>(machine.loop, std::move(finished));
  const auto collect = [errand](std::string_view bytes) {
    std::string& output = errand->result.output += bytes;
    if (output.size() > most_output) output.erase(0, most_output / 2);
  };
  const auto conclude = [errand, gone = std::move(gone)] {
    errand->deadline.cancel();
    errand->finish();
    gone();
  };
  const auto child =
      machine.children->start(command, {collect, [errand](const Exit& exit) { errand->result.exit = exit; }, conclude});
  if (!child) {
    errand->result.exit = {Exit::How::not_started, 0, child.error().text()};
    return errand->deadline.after(0ms, conclude);
  }
  // The child's callbacks own the errand, and with it this timer.
  errand->deadline.after(timeout, [&machine, waiting = errand.get(), id = child->id] {
    machine.children->kill(id);
    waiting->result.timed_out = true;
    waiting->finish();
  });
}

}  // namespace gpusup::daemon
