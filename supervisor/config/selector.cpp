#include "config/selector.hpp"

#include <fmt/format.h>

namespace gpusup::config {
namespace {

std::optional<PciAddress> read_address(const Value& value) {
  const auto text = value.text();
  if (!text) return std::nullopt;
  if (const auto address = PciAddress::parse(*text)) return address;
  return value.expected(
      "a PCI address",
      parse_number(*text)
          ? "Some YAML tools turn an unquoted address into a number. Put it in quotes: \"0000:01:00.0\"."
          : "Write it in quotes as `gpusup devices` shows it: \"0000:01:00.0\".");
}

std::optional<std::string> read_uuid(const Value& value) {
  const auto uuid = parse_uuid(value.node().text);
  return uuid ? uuid : value.expected("a UUID of 32 hex digits", "Copy it from `gpusup devices`.");
}

std::optional<std::string> read_id(const Value& value) {
  const auto text = value.text();
  return text ? std::optional(lower(*text)) : std::nullopt;
}

std::optional<std::string> read_vendor(const Value& value) {
  const auto text = value.text();
  if (!text) return std::nullopt;
  std::string vendor = vendor_name(*text);
  const auto near = closest(vendor, {"nvidia", "amd", "intel", "apple", "arm"});
  if (near && *near != vendor) return value.expected("a vendor", fmt::format("Did you mean `{}`?", *near));
  return vendor;
}

std::optional<std::string> read_type(const Value& value) {
  const Words types{"gpu", "cpu", "any"};
  const auto chosen = value.choice(types);
  return chosen ? std::optional(types[*chosen]) : std::nullopt;
}

template <typename Item, typename Read>
Value::Handler any_of(std::vector<Item>& items, Read read) {
  return [&items, read](const Value& value) {
    items.clear();
    // An empty list would otherwise select everything, the opposite of what it looks like.
    if (value.list().empty())
      value.error(fmt::format("`{}` has no value", value.name()), "Give one, or remove the key.");
    for (const Value& item : value.list()) {
      if (auto found = std::invoke(read, item)) items.push_back(std::move(*found));
    }
  };
}

}  // namespace

void read_selector(const Value& value, Selector& selector) {
  selector.origin = value.origin();
  if (value.is(Node::Kind::text) || value.is(Node::Kind::list)) {
    std::ignore =
        value.expected("a selector",
                       "Cards are not chosen by number, since numbers shift. Write for example {vendor: amd} or "
                       "{pci: [\"03:00.0\", \"04:00.0\"]}; `gpusup devices` shows each card's selector.");
    return;
  }
  value.fields({{"pci", any_of(selector.pci, read_address)},
                {"uuid", any_of(selector.uuid, read_uuid)},
                {"id", any_of(selector.id, read_id)},
                {"name", any_of(selector.name, &Value::text)},
                {"vendor", any_of(selector.vendor, read_vendor)},
                {"type", any_of(selector.type, read_type)}});
}

}  // namespace gpusup::config
