#include "config/load.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/job_reader.hpp"
#include "config/profiles.hpp"
#include "config/rig_reader.hpp"

namespace gpusup::config {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view default_config = "jobs: {burn: {profile: burn}}";
constexpr std::string_view local_file_name = "gpusup.local.yaml";

bool is_job_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  const auto allowed = [](char c) { return is_name_character(c) || c == '-' || c == '.'; };
  return name.size() <= longest && is_name_character(name[0]) && std::ranges::all_of(name, allowed);
}

/// A job's definition and the overrides that apply to it, weakest first.
struct JobLayers {
  std::string name;
  Origin origin;
  std::vector<Value> layers;
};

class Loader {
 public:
  Loader(const Request& request, const Host& host, const Value& root)
      : request_(request),
        host_(host),
        root_(root),
        diagnostics_(root.diagnostics()),
        folder_(request.file ? (host.current_dir / *request.file).lexically_normal().parent_path() : host.current_dir),
        profiles_(host, folder_, root.child("profiles")) {}

  Config load() {
    config_.path = request_.file ? (folder_ / request_.file->filename()).string() : "";
    read_local_file();
    auto keys = rig_keys(config_);
    keys.insert(keys.end(),
                {{"version", check_version},
                 {"jobs", [&](const Value& jobs) { add_layers(jobs, jobs_); }},
                 {"profiles", [](const Value& profiles) { profiles.entries([](const Value&, const Value&) {}); }},
                 {"rigs", [](const Value&) {}}});
    root_.fields(keys);
    if (const auto rigs = root_.child("rigs")) {
      for (const Value& entry : rigs->list()) read_rigs_entry(entry);
    }
    if (jobs_.empty() && !root_.child("rigs") && !diagnostics_.has_errors()) {
      root_.error("this config has no jobs", "Add one under `jobs:`. `gpusup init` writes a config to start from.");
    }
    for (const JobLayers& layers : jobs_) {
      Job job = read_job(layers);
      if (!job.enabled) continue;
      job.cpu_if_no_gpu = !request_.file;
      job.program = find_program(job.command);
      config_.jobs.push_back(std::make_shared<const Job>(std::move(job)));
    }
    for (Hook& hook : config_.hooks) hook.program = find_program(hook.command);
    return std::move(config_);
  }

 private:
  void read_local_file() {
    config_.rig = host_.host_name;
    const NodePtr local = request_.file ? read_yaml_file(folder_ / local_file_name, host_, diagnostics_) : nullptr;
    const auto read_variable = [&](const Value&, const Value& value) {
      const std::string text = value.text().value_or("");
      config_.values["var." + value.name()] = text;
      if (value.node().secret) config_.secrets.push_back(text);
    };
    if (local) {
      Value(*local, std::string(local_file_name), diagnostics_)
          .fields({{"version", check_version},
                   {"name", store(config_.rig, &Value::text)},
                   {"labels", store(labels_, &Value::texts)},
                   {"vars", [&](const Value& vars) { vars.entries(read_variable); }}});
    }
    if (request_.rig && *request_.rig != config_.rig) {
      config_.rig = *request_.rig;
      config_.is_other_rig = true;
      labels_.clear();
    }
    config_.values["rig"] = config_.rig;
    config_.values["config_dir"] = folder_.string();
    config_.values["bin_dir"] = host_.bin_dir.string();
    config_.home_dir = host_.home_dir.string();
  }

  void add_layers(const Value& jobs, std::vector<JobLayers>& all) const {
    if (jobs.node().entries.size() > most_workers) {
      return jobs.error(fmt::format("there are more than {} jobs", most_workers),
                        "A rig runs at most that many workers.");
    }
    jobs.entries([&](const Value& key, const Value& layer) {
      if (!is_job_name(layer.name())) {
        return key.error(fmt::format("`{}` cannot be the name of a job", shorten(layer.name(), 70)),
                         "Use up to 64 letters, digits, _, - and dots, since it also names a folder.");
      }
      if (is_slip_for_another_job(key, layer)) return;
      auto job = std::ranges::find(all, layer.name(), &JobLayers::name);
      if (job == all.end()) job = all.insert(job, {layer.name(), key.origin()});
      job->layers.push_back(layer);
    });
  }

  [[nodiscard]] bool is_slip_for_another_job(const Value& key, const Value& layer) const {
    const auto definitions = root_.child("jobs");
    if (!definitions || definitions->child(layer.name()) || layer.child("command") || layer.child("profile"))
      return false;
    Words names;
    for (const Node::Entry& entry : definitions->node().entries) names.push_back(entry.key->text);
    const auto near = closest(layer.name(), names);
    if (near)
      key.error(fmt::format("there is no job `{}` to override", layer.name()),
                fmt::format("Did you mean `{}`?", *near));
    return near.has_value();
  }

  // An entry for other rigs is checked too, so that a slip shows before the file is copied to them.
  void read_rigs_entry(const Value& entry) {
    Words names, labels;
    if (const auto match = entry.child("match")) {
      match->fields({{"name", store(names, &Value::texts)}, {"label", store(labels, &Value::texts)}});
    }
    const auto named = [&](const std::string& glob) { return glob_matches(glob, config_.rig); };
    const bool applies = (names.empty() || std::ranges::any_of(names, named)) &&
                         (labels.empty() || std::ranges::find_first_of(labels, labels_) != labels.end());
    Config unused;
    std::vector<JobLayers> overrides;
    auto keys = rig_keys(applies ? config_ : unused);
    keys.insert(keys.end(), {{"match", [](const Value&) {}},
                             {"jobs", [&](const Value& jobs) { add_layers(jobs, applies ? jobs_ : overrides); }}});
    entry.fields(keys);
    std::ignore = entry.has_keys({"match"}, "- match: {name: \"attic-*\"}");
    const auto definitions = root_.child("jobs");
    for (JobLayers& job : overrides) {
      // The job's own settings are checked once, not again for every rig.
      Node rest;
      if (const auto base = definitions ? definitions->child(job.name) : std::nullopt) {
        rest = base->node();
        std::erase_if(rest.entries,
                      [](const Node::Entry& e) { return e.key->text == "per_device" || e.key->text == "tune"; });
        job.layers.insert(job.layers.begin(), Value(rest, job.name, diagnostics_));
      }
      std::ignore = read_job(job);
    }
  }

  Job read_job(const JobLayers& job) {
    JobReader reader(job.name, job.origin);
    std::optional<Value> name;
    for (const Value& layer : job.layers) {
      if (auto given = layer.child("profile")) name = std::move(given);
    }
    const auto profile = name ? profiles_.find(*name) : std::nullopt;
    if (profile) reader.apply(*profile, true);
    for (const Value& layer : job.layers) reader.apply(layer, false);
    // Without its profile the job is bound to look incomplete, and saying so would only distract.
    return name && !profile ? Job{} : reader.finish(diagnostics_);
  }

  std::string find_program(const Templates& command) {
    if (command.empty()) return {};
    const Origin& origin = command.front().origin;
    const auto name = command.front().render(config_.values);
    const auto severity = config_.is_other_rig ? Diagnostic::Severity::warning : Diagnostic::Severity::error;
    if (!name) {
      diagnostics_.add(
          {origin, {name.error().message, fmt::format("Set it under `vars` in {}.", local_file_name)}, severity});
      return {};
    }
    const fs::path path = fs::path(*name).has_parent_path() ? fs::path(config_.resolve(*name)) : fs::path(*name);
    const auto program = host_.find_program(path);
    if (program) return *program;
    Error problem = program.error();
    if (!path.has_parent_path() && host_.find_program(folder_ / path)) {
      problem.remedy = fmt::format("To run the one beside the config, write ./{}.", *name);
    } else if (contains(*name, "=") || *name == "cd") {
      problem.remedy = "No shell is used: put variables under `env`, and the directory in `workdir`.";
    } else if (printable(*name) != *name) {
      problem.remedy = "Its name is not UTF-8 text. Save the config again with the encoding UTF-8.";
    } else if (name->find_first_of("%$") != std::string::npos) {
      problem.remedy = "Environment variables are not expanded. Write the path out.";
    } else if (path.has_parent_path() && command.size() > 1 && command[1].origin.line == origin.line &&
               origin.source_line().find('[') == std::string_view::npos) {
      problem.remedy += " If the path has spaces, write the command as a list: ['/the path/program', -a].";
    } else if (contains(*name, " -")) {
      problem.remedy = "Separate the program and each argument with commas: [program, -a, 1].";
    }
    diagnostics_.add({origin, problem, severity});
    return path.string();
  }

  const Request& request_;
  const Host& host_;
  Value root_;
  Diagnostics& diagnostics_;
  fs::path folder_;
  Profiles profiles_;
  Config config_;
  Words labels_;
  std::vector<JobLayers> jobs_;
};

}  // namespace

std::optional<Config> load(const Request& request, const Host& host, Diagnostics& diagnostics) {
  const NodePtr root = request.file ? read_yaml_file(*request.file, host, diagnostics)
                                    : parse_yaml("built-in default", default_config, diagnostics);
  if (!root && request.file && !diagnostics.has_errors()) {
    diagnostics.error({std::make_shared<SourceFile>(request.file->string(), "")}, "there is no such file",
                      "Check the name. `gpusup init` writes a config to start from.");
  }
  if (!root) return std::nullopt;
  Config config =
      Loader(request, host, Value(*root, fs::path(root->origin.file->name).filename().string(), diagnostics)).load();
  return diagnostics.has_errors() ? std::nullopt : std::optional(std::move(config));
}

}  // namespace gpusup::config
