#include "observe/interpret.hpp"

#include <algorithm>

#include "observe/known_errors.hpp"

namespace gpusup::observe {
namespace {

// Programs print 1,234.5, and under some locales 1.234,5 or 12,5.
std::optional<double> parse_printed(std::string_view text) {
  const auto comma = text.rfind(','), point = text.rfind('.');
  if (comma == std::string_view::npos) return parse_number(text);
  const bool groups_thousands =
      point != std::string_view::npos ? comma < point : text.size() - comma == 4 && text[0] != '0';
  return parse_number(groups_thousands ? replace_all(text, ",", "")
                                       : replace_all(replace_all(text, ".", ""), ",", "."));
}

std::string_view leading_number(std::string_view text) {
  const auto* end = std::ranges::find_if(text, [](char c) { return !is_digit(c) && !contains(".,+-eE", {&c, 1}); });
  while (end != text.begin() && !is_digit(end[-1])) --end;
  return {text.begin(), end};
}

// Of several numbers in groups, the rate is the one that the unit follows, or else the first.
std::optional<Reading> read_rate(std::string_view line, const Throughput& throughput) {
  const auto groups = throughput.pattern.search(line);
  if (!groups) return std::nullopt;
  const auto group = [&](std::optional<std::size_t> index) { return index ? trim((*groups)[*index]) : ""; };
  const auto rest_from = [&](const char* start) { return std::string_view(start, line.end()); };
  std::optional<double> rate;
  for (std::size_t i = 1; i < groups->size(); ++i) {
    if (group(i).empty() || i == throughput.work_group || i != throughput.rate_group.value_or(i)) continue;
    // `[0-9.]+` catches only the 5 of "5,432.1 MH/s".
    const auto whole = leading_number(rest_from(group(i).data()));
    const bool has_unit = throughput.unit.starts(rest_from(whole.end()));
    const auto digits = has_unit ? whole : leading_number(group(i));
    const auto number = has_unit || !rate ? parse_printed(digits) : std::nullopt;
    if (!number) continue;
    const auto unit = group(throughput.unit_group                 ? throughput.unit_group
                            : i + 1 < groups->size() && !has_unit ? std::optional(i + 1)
                                                                  : std::nullopt);
    rate = throughput.unit.rate(*number, rest_from(unit.empty() ? digits.end() : unit.data()));
    if (has_unit) break;
  }
  return rate ? std::optional(Reading{*rate, std::string(group(throughput.work_group))}) : std::nullopt;
}

// The strongest kind of name in the text decides. A name alone can confirm, but drivers spell names in too many
// ways for a mismatch to mean anything.
std::optional<bool> names_device(std::string_view text, const Device& device) {
  static const Pattern uuid = *Pattern::compile(R"([[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})");
  static const Pattern address = *Pattern::compile(R"(([[:xdigit:]]{4,8}:)?[[:xdigit:]]{2}:[01][[:xdigit:]]\.[0-7]\b)");
  const auto printed_address = address.search(text), printed_uuid = uuid.search(text);
  const auto pci = printed_address ? PciAddress::parse(printed_address->front()) : std::nullopt;
  if (pci && device.pci && !pci->matches(*device.pci)) return false;
  if (printed_uuid && device.uuid) return parse_uuid(printed_uuid->front()) == device.uuid;
  return pci && device.pci ? std::optional(true) : std::nullopt;
}

std::optional<ErrorLine> read_error(std::string_view line, const Job& job) {
  const auto rule = std::ranges::find_if(job.errors, [&](const ErrorRule& r) { return r.pattern.matches(line); });
  auto error = rule != job.errors.end() ? ErrorLine{rule->kind, ErrorLine::Strength::declared} : known_error(line);
  const auto excuses = [&](const Pattern& harmless) { return harmless.matches(line); };
  return error && std::ranges::none_of(job.harmless, excuses) ? error : std::nullopt;
}

}  // namespace

Observation interpret(std::string_view line, const Launch& launch) {
  const Job& job = *launch.job;
  Observation seen{.error = read_error(line, job),
                   .proves_settings = job.proven_line && job.proven_line->matches(line),
                   .says_done = job.done_line && job.done_line->matches(line)};
  // A line that surely reports an error is no progress, whatever speed it gives.
  if (job.throughput && (!seen.error || seen.error->strength == ErrorLine::Strength::usage)) {
    seen.reading = read_rate(line, *job.throughput);
    if (seen.reading) seen.error.reset();
  }
  if (const auto groups = job.trial && job.trial->answer ? job.trial->answer->search(line) : std::nullopt) {
    seen.answer = groups->back();
  }
  if (const auto groups = job.device_line ? job.device_line->search(line) : std::nullopt) {
    const auto same = names_device(groups->back(), launch.name.device);
    seen.confirms_device = same == true;
    if (same == false) seen.error = ErrorLine{FailureKind::wrong_device, ErrorLine::Strength::declared};
  }
  if (seen.error) seen.error->line = launch.redact(line);
  return seen;
}

}  // namespace gpusup::observe
