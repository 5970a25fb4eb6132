#include "plan/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gpusup::plan {
namespace {

namespace fs = std::filesystem;

// Shorter values, such as "1" or "brief", would blank out ordinary words in a worker's messages.
constexpr std::size_t shortest_hidden_value = 8;

Substitutions index_values(const Indexes& indexes) {
  Substitutions values{{"device.index", std::to_string(indexes.index)},
                       {"device.gpu_index", std::to_string(indexes.gpu_index)},
                       {"device.platform", std::to_string(indexes.platform)},
                       {"device.platform_index", std::to_string(indexes.platform_index)},
                       {"device.platform_gpu_index", std::to_string(indexes.platform_gpu_index)},
                       {"device.vendor_index", std::to_string(indexes.vendor_index)}};
  if (indexes.cuda) values["device.cuda"] = std::to_string(*indexes.cuda);
  return values;
}

/// Renders the texts of one worker, and notes what they use.
class Renderer {
 public:
  Renderer(const WorkerName& name, const Indexes& indexes, const Config& config, Diagnostics& diagnostics)
      : values(config.values),
        name_(name),
        indexes_(index_values(indexes)),
        config_(config),
        diagnostics_(diagnostics) {
    values.insert(indexes_.begin(), indexes_.end());
    values.merge(device_values(name.device));
    values["job"] = name.job;
    values["instance"] = std::to_string(name.instance);
  }

  Argument argument(const Template& text) {
    Argument result{.origin = text.origin, .secret = text.secret};
    for (const Template::Part& part : text.parts()) {
      if (part.is_placeholder && !values.contains(part.text)) report_missing(text, part.text);
      const bool is_index = part.is_placeholder && indexes_.contains(part.text);
      uses_index |= is_index;
      signature += fmt::format("{}+{}", part.is_placeholder && !is_index ? values[part.text] : part.text, part.offset);
      result.secret |= part.text.starts_with("var.") && part.is_placeholder &&
                       std::ranges::count(config_.secrets, values[part.text]) > 0;
    }
    signature += '\0';
    result.text = *text.render(values);
    if (result.secret) secrets.push_back(result.text);
    return result;
  }

  CommandLine command_line(const Job& job, std::initializer_list<const Templates*> groups, std::size_t skip) {
    CommandLine line{{{job.program, job.command.front().origin}}};
    bool past_tune = false;
    for (const Templates* group : groups) {
      for (std::size_t i = std::exchange(skip, 0); i < group->size(); ++i) {
        const Template& text = (*group)[i];
        if (!text.is_only("tune")) {
          (past_tune ? line.after : line.before).push_back(argument(text));
        } else if (std::exchange(past_tune, true)) {
          diagnostics_.error(text.origin, "`{tune}` is given twice", "Keep one of them.");
        }
      }
    }
    signature += fmt::format("{} {}", job.program, line.before.size());
    return line;
  }

  Substitutions values;
  std::string signature;
  Words secrets;
  bool uses_index = false;

 private:
  void report_missing(const Template& text, const std::string& name) {
    values[name] = "{" + name + "}";
    if (!name.starts_with("var.")) {
      diagnostics_.error(text.origin, fmt::format("`{{{}}}` has no value for {}", name, name_.device.title()),
                         "Use another placeholder, or leave this card out with `devices`.");
    } else if (!config_.is_other_rig) {
      diagnostics_.error(text.origin, fmt::format("`{{{}}}` has no value", name),
                         "Set it under `vars` in gpusup.local.yaml, beside the config.");
    }
  }

  const WorkerName& name_;
  Substitutions indexes_;
  const Config& config_;
  Diagnostics& diagnostics_;
};

void isolate(Launch& launch, const fs::path& state_dir) {
  const Device& device = launch.name.device;
  if (!device.library.empty()) {
    const std::string name =
        fmt::format("{}-{:08x}", fs::path(device.library).stem().string(), fingerprint(device.library));
    // Old loaders join folder and file name without a separator.
    launch.icd_folder = (state_dir / "drivers" / name / "").string();
    launch.env["OCL_ICD_VENDORS"] = {launch.icd_folder};
    launch.hidden_env.emplace_back("OCL_ICD_FILENAMES");
  }
  if (device.mask) {
    launch.env[device.mask->variable] = {device.mask->value};
    // These would choose again among the one card that is left.
    if (device.vendor == "amd")
      launch.hidden_env.insert(launch.hidden_env.end(), {"GPU_DEVICE_ORDINAL", "HIP_VISIBLE_DEVICES"});
  }
}

}  // namespace

fs::path default_workdir(const fs::path& state_dir, const WorkerName& name) {
  return (state_dir / "work" / name.key()).make_preferred();
}

Substitutions device_values(const Device& device) {
  Substitutions values{{"device.id", device.id}};
  if (device.pci) values["device.pci"] = device.pci->full();
  if (device.uuid) values["device.uuid"] = *device.uuid;
  return values;
}

Launch render(const WorkerName& name, const std::shared_ptr<const Job>& job, const CardSettings& card,
              const Config& config, const fs::path& state_dir, Diagnostics& diagnostics) {
  const Device& device = name.device;
  Renderer renderer(name, job->isolate ? device.isolated : device.shared, config, diagnostics);
  Launch launch{.name = name, .job = job, .tune = card.tune, .secrets = config.secrets};
  launch.workdir =
      card.workdir ? config.resolve(renderer.argument(*card.workdir).text) : default_workdir(state_dir, name).string();
  launch.scratch = (state_dir / "scratch" / name.key()).make_preferred().string();
  renderer.values["workdir"] = launch.workdir;

  launch.command = renderer.command_line(*job, {&job->command, &job->device_args, &card.args}, 1);
  for (const auto& [variable, text] : card.env) {
    renderer.signature += variable;
    const Argument& value = launch.env[variable] = renderer.argument(text);
    if (value.text.size() >= shortest_hidden_value) launch.secrets.push_back(value.text);
  }
  launch.signature = fmt::format("{} {} {} {} {}", renderer.signature, launch.workdir, job->isolate, job->use_pty,
                                 static_cast<int>(job->priority));
  if (device.vendor == "nvidia") launch.env.try_emplace("CUDA_DEVICE_ORDER", Argument{"PCI_BUS_ID"});
  if (job->isolate) isolate(launch, state_dir);

  if (job->trial) {
    renderer.values["workdir"] = launch.scratch;
    launch.trial = renderer.command_line(*job, {&job->trial->args, &job->device_args}, 0);
    launch.trial_env = launch.env;
    for (const auto& [variable, text] : card.env) launch.trial_env[variable] = renderer.argument(text);
  }
  launch.needs_fresh_probe = renderer.uses_index && !(job->isolate && device.mask && !device.library.empty());
  launch.secrets.insert(launch.secrets.end(), renderer.secrets.begin(), renderer.secrets.end());
  return launch;
}

}  // namespace gpusup::plan
