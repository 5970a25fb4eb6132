#include "config/job_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/knobs.hpp"
#include "config/observation.hpp"
#include "config/placeholders.hpp"
#include "config/selector.hpp"
#include "config/tune.hpp"
#include "model/config.hpp"

namespace gpusup::config {
namespace {

constexpr std::size_t most_rules = 256, most_settings = 1000;

Value::Handler either(bool& target, const char* if_true, const char* if_false) {
  return [&target, if_true, if_false](const Value& value) { target = value.choice({if_true, if_false}) == 0; };
}

Value::Handler arguments(auto& target) { return store(target, read_arguments, Place::argument, false); }

std::optional<CpuSet> read_own_cpus(const Value& value) {
  const auto cpus = value.cpus();
  return cpus && cpus->empty() ? value.expected("at least one CPU", "Remove the key to let gpusup choose.") : cpus;
}

std::optional<StopSignal> read_signal(const Value& value) {
  Node name = value.node();
  if (lower(name.text).starts_with("sig")) name.text.erase(0, 3);
  const auto chosen =
      Value(name, value.name(), value.diagnostics()).choice({"INT", "TERM", "HUP", "QUIT", "USR1", "USR2", "KILL"});
  return chosen ? std::optional(static_cast<StopSignal>(*chosen)) : std::nullopt;
}

std::optional<Priority> read_priority(const Value& value) {
  const auto chosen = value.choice({"inherit", "idle", "low", "normal", "high"});
  return chosen ? std::optional(static_cast<Priority>(*chosen)) : std::nullopt;
}

Words read_locks(const Value& value) {
  Words names = value.texts();
  for (const auto& name : names) {
    if (name.empty() || name.find_first_of("/\\") != std::string::npos) {
      value.error(fmt::format("`{}` is not the name of a file in the work directory", name),
                  "Give the bare name, such as worktodo.txt.lck.");
    }
  }
  return names;
}

void read_trial(const Value& value, std::optional<Trial>& trial) {
  // Without arguments of its own, a trial would be the real job, run a second time.
  if (!trial) std::ignore = value.has_keys({"args"}, "{args: [--benchmark], timeout: 60s}");
  Trial& target = trial ? *trial : trial.emplace();
  value.fields({{"args", arguments(target.args)},
                {"timeout", store(target.timeout, &Value::duration, 1ms)},
                {"answer", store(target.answer, &Value::pattern)}});
}

std::vector<Value::Field> process_keys(Job& job) {
  return {{"device_args", arguments(job.device_args)},
          {"args", arguments(job.args)},
          {"env", [&](const Value& value) { read_environment(value, job.env); }},
          {"workdir", store(job.workdir, read_text_template, Place::workdir)},
          {"locks", store(job.locks, read_locks)},
          {"output", either(job.use_pty, "pty", "pipe")},
          {"priority", store(job.priority, read_priority)},
          {"stop",
           [&](const Value& value) {
             value.fields({{"signal", store(job.stop.signal, read_signal)},
                           {"to", either(job.stop.whole_group, "group", "program")},
                           {"timeout", store(job.stop.timeout, &Value::duration, 0ms)}});
           }},
          {"backoff", [&](const Value& value) {
             value.fields({{"min", store(job.shortest_backoff, &Value::duration, 10ms)},
                           {"max", store(job.longest_backoff, &Value::duration, 10ms)}});
           }}};
}

std::vector<Value::Field> placement_keys(Job& job) {
  return {{"enabled", store(job.enabled, &Value::boolean)},
          {"devices", [&](const Value& value) { read_selector(value, job.devices); }},
          {"instances", store(job.instances, &Value::count, 1, most_workers)},
          {"share", store(job.share, &Value::boolean)},
          {"isolate", store(job.isolate, &Value::boolean)},
          {"pin", store(job.cpu.pin, &Value::boolean)},
          {"threads", either(job.cpu.whole_core, "core", "one")},
          {"cores", store(job.cpu.cores, &Value::count, 1, 256)},
          {"cpus", [&](const Value& value) {
             job.cpu.cpus = read_own_cpus(value);
             job.cpu.origin = value.origin();
           }}};
}

std::vector<Value::Field> tuning_keys(Job& job) {
  return {{"knobs", [&](const Value& value) { read_knobs(value, job.rules.knobs); }},
          {"constraints", store(job.rules.constraints, read_constraints)},
          {"reserved", store(job.rules.reserved, &Value::texts)},
          {"other_settings", either(job.rules.allow_undeclared, "allow", "refuse")},
          {"trial", [&](const Value& value) { read_trial(value, job.trial); }}};
}

// gpusup's numbers are those that a worker sees under gpusup's masks. Under the user's they would pick another card.
void check_masks(const Environment& env, Diagnostics& diagnostics) {
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                           "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"}) {
    const auto found = env.find(name);
    if (found == env.end()) continue;
    diagnostics.error(found->second.origin,
                      fmt::format("`{}` would undo gpusup's own choice of card for each worker", name),
                      "Remove it and choose cards with `devices`, or set `isolate: false` on this job.");
  }
}

}  // namespace

JobReader::JobReader(std::string name, Origin origin) : job_{.name = std::move(name), .origin = std::move(origin)} {}

void JobReader::apply(const Value& layer, bool is_profile) {
  std::vector<Value::Field> keys{
      {"command",
       [&](const Value& value) {
         const auto before = value.diagnostics().errors_reported();
         job_.command = read_arguments(value, Place::argument, true);
         has_command_key_ = !job_.command.empty() || value.diagnostics().errors_reported() != before;
       }},
      {"about", [](const Value& value) { std::ignore = value.text(); }},
      {"tune", [&](const Value& value) { tune_.push_back({value, is_profile}); }},
      {"per_device",
       [&](const Value& value) {
         if (job_.per_device.size() + value.node().items.size() > most_rules) {
           return value.error(fmt::format("this job has more than {} `per_device` rules", most_rules),
                              "One rule can match several cards.");
         }
         for (const Value& rule : value.list()) read_rule(rule, is_profile);
       }},
      // The loader has read these already.
      {is_profile ? "version" : "profile", [](const Value&) {}}};
  for (const auto& more : {process_keys(job_), placement_keys(job_), tuning_keys(job_), observation_keys(job_)}) {
    keys.insert(keys.end(), more.begin(), more.end());
  }
  layer.fields(keys);
}

void JobReader::read_rule(const Value& value, bool is_profile) {
  DeviceRule rule;
  std::ignore = value.has_keys({"match"}, "- match: {pci: \"03:00.0\"}");
  value.fields({{"match", [&](const Value& match) { read_selector(match, rule.match); }},
                {"enabled", store(rule.enabled, &Value::boolean)},
                {"instances", store(rule.instances, &Value::count, 1, most_workers)},
                {"tune", [&](const Value& tune) { tune_.push_back({tune, is_profile, job_.per_device.size()}); }},
                {"args", arguments(rule.args)},
                {"env", [&](const Value& env) { read_environment(env, rule.env); }},
                {"workdir", store(rule.workdir, read_text_template, Place::workdir)},
                {"cpus", store(rule.cpus, read_own_cpus)}});
  job_.per_device.push_back(std::move(rule));
}

Job JobReader::finish(Diagnostics& diagnostics) const {
  Job job = job_;
  if (!has_command_key_) {
    diagnostics.error(job.origin, fmt::format("the job `{}` has no `command`", job.name),
                      "Add one, such as `command: [./program, --gpu, \"{device.index}\"]`.");
  }
  check_rules(job.rules, diagnostics);
  std::size_t settings = 0;
  for (const TuneLayer& layer : tune_) {
    Settings& target = layer.rule ? job.per_device[*layer.rule].tune : job.tune;
    for (Setting& setting : read_tune(layer.value, job.rules)) {
      setting.from_profile = layer.from_profile;
      target.push_back(std::move(setting));
      if (++settings == most_settings + 1) {
        layer.value.error(fmt::format("this job has more than {} tune settings in all", most_settings),
                          "Move what cards share into the job's own `tune`.");
      }
    }
  }
  if (job.isolate) {
    check_masks(job.env, diagnostics);
    for (const DeviceRule& rule : job.per_device) check_masks(rule.env, diagnostics);
  }
  job.shortest_backoff = std::min(job.shortest_backoff, job.longest_backoff);
  return job;
}

}  // namespace gpusup::config
