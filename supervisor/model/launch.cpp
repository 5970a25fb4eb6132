#include "model/launch.hpp"

#include <fmt/format.h>

namespace gpusup {

std::vector<Argument> CommandLine::with(const Settings& tune) const {
  std::vector<Argument> all = before;
  for (auto& word : words_of(tune)) all.push_back({std::move(word)});
  all.insert(all.end(), after.begin(), after.end());
  return all;
}

std::string WorkerName::id() const { return fmt::format("{}/{}/{}", job, device.label, instance); }

std::string WorkerName::key() const { return fmt::format("{}/{}/{}", job, device.id, instance); }

bool WorkerName::answers_to(std::string_view what) const {
  const Words parts = split(what, '/');
  if (parts.size() == 1) return what.empty() || what == job || device.answers_to(what);
  return parts.size() <= 3 && parts[0] == job && device.answers_to(parts[1]) &&
         (parts.size() == 2 || parse_integer(parts[2]) == instance);
}

std::string Launch::redact(std::string_view text) const {
  constexpr std::size_t longest_evidence = 300;
  std::string result(trim(text));
  for (const auto& secret : secrets) result = replace_all(result, secret, "***");
  return shorten(printable(result), longest_evidence);
}

}  // namespace gpusup
