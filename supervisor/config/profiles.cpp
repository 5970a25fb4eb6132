#include "config/profiles.hpp"

#include <fmt/format.h>

#include "config/source_check.hpp"

namespace gpusup::config {
namespace {

const std::map<std::string, std::string_view>& built_in() {
  static const std::map<std::string, std::string_view> profiles{
#include "profiles.inc"
  };
  return profiles;
}

}  // namespace

void check_version(const Value& value) {
  if (parse_number(value.node().text) == 1) return;
  std::ignore = value.expected("1", "This gpusup reads version 1; a file with a higher one needs a newer gpusup.");
}

NodePtr read_yaml_file(const std::filesystem::path& file, const Host& host, Diagnostics& diagnostics) {
  const auto text = host.read_file(file, largest_file + 1);
  if (!text)
    diagnostics.error({std::make_shared<SourceFile>(file.string(), "")}, text.error().message, text.error().remedy);
  return text && *text ? parse_yaml(file.string(), **text, diagnostics) : nullptr;
}

std::optional<Value> Profiles::find(const Value& name) {
  const auto text = name.text();
  if (!text) return std::nullopt;
  if (auto own = inline_ ? inline_->child(*text) : std::nullopt) return own;

  const auto errors_before = name.diagnostics().errors_reported();
  if (!read_[*text]) read_[*text] = read(*text, name.diagnostics());
  if (const NodePtr& node = read_[*text]) {
    Value profile(*node, *text, name.diagnostics());
    if (const auto version = profile.child("version")) check_version(*version);
    return profile;
  }
  if (name.diagnostics().errors_reported() == errors_before) {
    Words known;
    for (const auto& [other, source] : built_in()) known.push_back(other);
    for (const Node::Entry& entry : inline_ ? inline_->node().entries : std::vector<Node::Entry>{})
      known.push_back(entry.key->text);
    name.error(
        fmt::format("there is no profile `{}`", *text),
        fmt::format("{} Your own go in {}.", suggest(*text, known), (config_dir_ / "profiles" / "NAME.yaml").string()));
  }
  return std::nullopt;
}

NodePtr Profiles::read(const std::string& name, Diagnostics& diagnostics) const {
  if (name.ends_with(".yaml") || name.ends_with(".yml")) return read_yaml_file(config_dir_ / name, host_, diagnostics);
  const auto errors_before = diagnostics.errors_reported();
  for (const auto& folder : {config_dir_, host_.user_config_dir}) {
    auto node = read_yaml_file(folder / "profiles" / (name + ".yaml"), host_, diagnostics);
    if (node || diagnostics.errors_reported() != errors_before) return node;
  }
  const auto found = built_in().find(lower(name));
  return found == built_in().end() ? nullptr
                                   : parse_yaml("built-in " + found->first + ".yaml", found->second, diagnostics);
}

}  // namespace gpusup::config
