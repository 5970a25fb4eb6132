#include "config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "config/source_check.hpp"
#include "model/text.hpp"

namespace gpusup::config {
namespace {

// Counted with every alias written out, which is what reading the tree will cost.
constexpr std::size_t most_values = 200'000;
constexpr std::size_t most_text = 8 * largest_file;

struct Refusal {
  Origin origin;
  Error problem;
};

/// Builds the tree from the parser's events, because yaml-cpp's own tree hides repeated keys and merges.
class Builder : public YAML::EventHandler {
 public:
  Builder(std::shared_ptr<const SourceFile> file, Diagnostics& diagnostics)
      : file_(std::move(file)), diagnostics_(diagnostics), root_(std::make_shared<Node>(Node{.origin = {file_}})) {}

  [[nodiscard]] NodePtr root() const { return root_; }
  [[nodiscard]] Origin at(const YAML::Mark& mark) const { return {file_, mark.line + 1, mark.column + 1}; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Node node{.origin = at(mark)};
    const auto rest = std::string_view(file_->text).substr(std::min<std::size_t>(mark.pos, file_->text.size()), 5);
    const auto word = rest.substr(0, rest.find_first_of(" \n,]}"));
    if (word == "~" || lower(word) == "null") node.text = word;
    // The parser places a missing value at whatever comes next; the key is where the user will look.
    if (node.text.empty() && !open_.empty() && open_.back().key) node.origin = open_.back().key->origin;
    add_leaf(std::move(node), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (tag != "?" && tag != "!" && tag != "!secret" && !tag.starts_with("tag:yaml.org")) {
      diagnostics_.error(at(mark), fmt::format("YAML reads `{}` as a tag, not as text", tag),
                         "Put quotes around a value that starts with `!`. The only tag is `!secret`.");
    }
    if (value.find('\0') != std::string::npos) {
      diagnostics_.error(at(mark), "this text holds a NUL character, which no program can be given", "Remove it.");
    }
    add_leaf({.kind = Node::Kind::text, .origin = at(mark), .text = value, .secret = tag == "!secret"}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw Refusal{at(mark), {"this alias is inside the value that it names", "Remove it."}};
    count(found->second.cost, at(mark));
    attach(found->second.node);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Cost {
    std::size_t values = 0, text = 0;
  };
  struct Anchored {
    NodePtr node;
    Cost cost;
  };
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    Cost before;
    NodePtr key;
    std::map<std::string, int> key_lines;
    std::vector<NodePtr> merged;
  };

  void count(Cost cost, const Origin& origin) {
    total_ = {total_.values + cost.values, total_.text + cost.text};
    if (total_.values > most_values || total_.text > most_text) {
      throw Refusal{
          origin,
          {fmt::format("with its aliases written out, this file holds more than {} values or 8 MiB", most_values),
           "Use a profile for what jobs have in common."}};
    }
  }

  void add_leaf(Node node, YAML::anchor_t anchor) {
    const Cost before = total_;
    count({1, node.text.size()}, node.origin);
    finish(std::move(node), anchor, before);
  }

  void open(Node::Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    if (open_.size() >= deepest_nesting) {
      throw Refusal{at(mark),
                    {fmt::format("this is nested more than {} deep", deepest_nesting), "Check the indentation."}};
    }
    if (tag == "!secret") diagnostics_.error(at(mark), "`!secret` marks one value", "Put it before each secret value.");
    open_.push_back({{.kind = kind, .origin = at(mark)}, anchor, total_});
    count({1, 0}, at(mark));
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (const NodePtr& source : done.merged) {
      if (source->kind != Node::Kind::map)
        diagnostics_.error(source->origin, "`<<` can merge only maps", "Use `<<: *name`.");
      for (const Node::Entry& entry : source->entries) {
        if (done.key_lines.emplace(entry.key->text, 0).second) done.node.entries.push_back(entry);
      }
    }
    finish(std::move(done.node), done.anchor, done.before);
  }

  void finish(Node node, YAML::anchor_t anchor, Cost before) {
    const auto shared = std::make_shared<const Node>(std::move(node));
    if (anchor != YAML::NullAnchor)
      anchors_[anchor] = {shared, {total_.values - before.values, total_.text - before.text}};
    attach(shared);
  }

  void attach(const NodePtr& node) {
    if (open_.empty()) return set_root(node);
    Open& parent = open_.back();
    if (parent.node.kind == Node::Kind::list) {
      parent.node.items.push_back(node);
    } else if (!parent.key) {
      parent.key = node;
    } else {
      add_entry(parent, std::exchange(parent.key, nullptr), node);
    }
  }

  void set_root(const NodePtr& node) {
    if (node->kind == Node::Kind::nothing) return;
    if (root_->kind != Node::Kind::nothing) {
      throw Refusal{node->origin,
                    {"a second document starts here", "Remove the `---` line, or fix this line's indentation."}};
    }
    root_ = node;
  }

  void add_entry(Open& map, const NodePtr& key, const NodePtr& value) {
    if (key->text.empty()) {
      return diagnostics_.error(key->origin, "a key must be a name", "If this is a placeholder, put quotes around it.");
    }
    const auto [earlier, is_new] = map.key_lines.emplace(key->text, key->origin.line);
    if (!is_new) {
      diagnostics_.error(key->origin,
                         fmt::format("`{}` is given twice; the first is on line {}", key->text, earlier->second),
                         "Keep one of them.");
    } else if (key->text == "<<") {
      map.merged = value->kind == Node::Kind::list ? value->items : std::vector{value};
    } else {
      map.node.entries.push_back({key, value});
    }
  }

  std::shared_ptr<const SourceFile> file_;
  Diagnostics& diagnostics_;
  NodePtr root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  Cost total_;
};

std::string remedy_for(const std::string& parser_message) {
  if (contains(parser_message, "anchor") || contains(parser_message, "alias")) {
    return "Put quotes around a value that starts with * or &, such as \"*RTX*\".";
  }
  if (contains(parser_message, "flow")) {
    return "Inside [ ] or { }, separate items with commas, and put quotes around any that hold { } [ ] , ? or #.";
  }
  return "Check that this line is indented like its neighbours, that each key ends with a colon and a space, and that "
         "a value with `: ` in it, or one that starts with punctuation, is in quotes.";
}

}  // namespace

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries, [&](const Entry& entry) { return entry.key->text == key; });
  return found == entries.end() ? nullptr : found->value.get();
}

NodePtr parse_yaml(const std::string& file_name, std::string_view text, Diagnostics& diagnostics) {
  const auto file =
      std::make_shared<const SourceFile>(file_name, text.size() > largest_file ? std::string(text) : tidy(text));
  if (!check_source(file, diagnostics)) return nullptr;
  Builder builder(file, diagnostics);
  try {
    std::istringstream stream(file->text);
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.root();
  } catch (const YAML::Exception& error) {
    diagnostics.error(builder.at(error.mark), "this is not valid YAML: " + error.msg, remedy_for(error.msg));
  } catch (const Refusal& refusal) {
    diagnostics.add({refusal.origin, refusal.problem});
  }
  return nullptr;
}

}  // namespace gpusup::config
