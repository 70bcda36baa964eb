#include "results/diagnose/reproduction.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/common/argv.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/fixes.hpp"

namespace ncclbench::diagnose {
namespace {

Argv without_outputs(const Argv& command) {
  constexpr std::array with_files{"--json", "--html",  "--junit",     "--good-hosts", "--bad-hosts",
                                  "--from", "--nodes", "--node-rank", "--rendezvous"};
  Argv words;
  bool is_value = false;
  for (const std::string& word : command) {
    const bool is_flag = has(with_files, word.substr(0, word.find('=')));
    if (!is_flag && !is_value) words.push_back(word);
    is_value = is_flag && !contains(word, "=");
  }
  return words;
}

bool selects_network(const std::string& variable) {
  return std::ranges::any_of(
      std::array{"IFNAME", "_if_include", "_if_exclude", "_HCA", "NET_DEVICES", "GID_INDEX", "NCCL_NET"},
      [&](const char* part) { return contains(variable, part); });
}

}  // namespace

std::string command_to_repeat(const analysis::ReportIndex& report_index,
                              const std::vector<std::string>& hosts) {
  const Report& report = report_index.report;
  const auto& processes = report_index.processes_on(hosts.front());
  if (processes.empty() || report.command.empty()) return "";
  std::vector<std::string> nodes, slots;
  for (const std::string& name : hosts) {
    const Host* host = report_index.host(name);
    nodes.push_back(host != nullptr && !host->node.empty() ? host->node : name);
    slots.push_back(fmt::format("{}:{}", nodes.back(), report_index.processes_on(name).size()));
  }
  std::vector<std::pair<std::string, std::string>> variables;
  for (const auto& setting : processes.front()->settings) {
    if (selects_network(setting.first)) variables.emplace_back(setting);
  }
  const std::string program = shell_line(without_outputs(report.command));
  const std::string list = fmt::format("{}", fmt::join(nodes, ","));
  if (report.launcher == "srun") {
    return fmt::format(
        "{}srun --nodelist={} --nodes={} --ntasks-per-node={}{} --cpu-bind=none {}",
        words_for_variables(report.launcher, variables), shell_word(list), nodes.size(), processes.size(),
        processes.front()->gpus.empty() ? "" : fmt::format(" --gpus-per-node={}", processes.size()), program);
  }
  if (report.launcher == "mpiexec" || report.launcher == "mpich" || report.launcher == "mpijob") {
    return fmt::format("mpiexec -host {} -np {} --bind-to none {}{}",
                       shell_word(fmt::format("{}", fmt::join(slots, ","))), hosts.size() * processes.size(),
                       words_for_variables(report.launcher, variables), program);
  }
  return fmt::format("{}{} --rendezvous {} --nodes {} --node-rank K  # on each of {}, with K from 0",
                     words_for_variables("env", variables), program, shell_word(nodes.front()), nodes.size(),
                     printable(list));
}

}  // namespace ncclbench::diagnose
