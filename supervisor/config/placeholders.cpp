#include "config/placeholders.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gpusup::config {
namespace {

const Words numbers{"instance",
                    "device.index",
                    "device.gpu_index",
                    "device.platform",
                    "device.platform_index",
                    "device.platform_gpu_index",
                    "device.vendor_index",
                    "device.cuda"};

Words names_for(Place place) {
  Words names{"config_dir", "bin_dir", "rig"};
  const auto add = [&](const Words& more) { names.insert(names.end(), more.begin(), more.end()); };
  if (place == Place::program) return names;
  add({"job", "device.id", "device.pci", "device.uuid"});
  if (place == Place::hook) add({"event", "worker", "message"});
  // A folder must not depend on a number that changes when a card is lost.
  if (place == Place::workdir) add({"instance"});
  if (place == Place::argument || place == Place::environment) {
    add(numbers);
    add({"workdir"});
  }
  if (place == Place::argument) add({"tune"});
  return names;
}

void check_placeholder(const Template& text, const Template::Part& part, Place place, Diagnostics& diagnostics) {
  const Words known = names_for(place);
  const std::string& name = part.text;
  if (!name.starts_with("var.") && std::ranges::count(known, name) == 0) {
    const auto near = closest(name == "device.idx" ? "device.index" : name, known);
    diagnostics.error(
        text.origin, fmt::format("`{{{}}}` is not a placeholder that can be used here", name),
        near ? fmt::format("Did you mean `{{{}}}`?", *near)
             : fmt::format("For literal braces write `{{{{{}}}}}`. The placeholders here are: {}, var.NAME.", name,
                           join(known, ", ")));
  } else if (part.offset != 0 && std::ranges::count(numbers, name) == 0) {
    diagnostics.error(text.origin, fmt::format("`{{{}}}` is not a number", name), "Remove the `+`.");
  } else if (name == "tune" && !text.is_only("tune")) {
    diagnostics.error(text.origin, "`{tune}` stands for several arguments, so it cannot be part of one",
                      "Make \"{tune}\" an item of its own.");
  }
}

bool is_shell_syntax(std::string_view word) {
  return word == "|" || word == "||" || word == "&&" || word == "&" || word == ";" || word.starts_with('>') ||
         word.starts_with("2>") || word == "<";
}

}  // namespace

Template read_template(const Word& word, Place place, Diagnostics& diagnostics) {
  Template text(word.text, word.origin, word.secret);
  for (const Template::Part& part : text.parts()) {
    if (part.is_placeholder) check_placeholder(text, part, place, diagnostics);
  }
  return text;
}

std::optional<Template> read_text_template(const Value& value, Place place) {
  const auto text = value.text();
  if (!text) return std::nullopt;
  return read_template({*text, value.origin(), value.node().secret}, place, value.diagnostics());
}

Templates read_arguments(const Value& value, Place place, bool starts_with_program) {
  Templates all;
  for (const Word& word : value.words()) {
    if (value.is(Node::Kind::text) && is_shell_syntax(word.text)) {
      value.diagnostics().error(
          word.origin, fmt::format("`{}` needs a shell, and gpusup runs programs without one", word.text),
          "Output is logged anyway, and `workdir` sets the directory. For more, run a script of your own.");
    }
    all.push_back(
        read_template(word, starts_with_program && all.empty() ? Place::program : place, value.diagnostics()));
  }
  return all;
}

void read_environment(const Value& value, Environment& env) {
  constexpr std::size_t most_variables = 1000;
  if (value.node().entries.size() > most_variables) {
    return value.error(fmt::format("`env` has more than {} variables", most_variables),
                       "Pass long lists to the program in a file.");
  }
  value.entries([&](const Value& key, const Value& text) {
    if (contains(text.name(), "=") || contains(text.name(), " ")) {
      key.error(fmt::format("`{}` cannot be the name of a variable", text.name()), "Write `NAME: value`.");
    } else if (auto read = read_text_template(text, Place::environment)) {
      env.insert_or_assign(text.name(), std::move(*read));
    }
  });
}

}  // namespace gpusup::config
