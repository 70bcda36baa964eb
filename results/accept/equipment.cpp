#include "results/accept/equipment.hpp"

#include <fmt/format.h>

#include <set>

#include "results/diagnose/usage.hpp"

namespace ncclbench {
namespace {

/// A host's amount of something, and the part that sets it.
struct Amount {
  double value = 0;
  std::string part;
};

struct Equipment {
  std::string name;
  std::string_view unit;
  std::optional<Amount> (*amount_on)(const Cluster&, const Host&);
};

std::optional<Amount> count_gpus(const Cluster& cluster, const Host& host) {
  std::set<std::string> gpus;
  for (const Process* process : cluster.processes_on(host.name)) {
    for (const Gpu& gpu : process->gpus) gpus.insert(gpu.uuid);
  }
  return Amount{static_cast<double>(gpus.size())};
}

/// The links that the job's data may take off the host, with their rates in Gbit/s where those are known.
std::map<std::string, std::optional<double>> rails_of(const Cluster& cluster, const Host& host) {
  std::map<std::string, std::optional<double>> rails;
  for (const std::string& name : selected_interfaces(cluster, host)) {
    const Interface* interface = find_interface(host, name);
    if (interface == nullptr || !interface->running || interface->kind == InterfaceKind::loopback) continue;
    rails[name] = interface->speed_Mbps ? std::optional(*interface->speed_Mbps / 1000.0) : std::nullopt;
  }
  return rails;
}

std::optional<Amount> count_rails(const Cluster& cluster, const Host& host) {
  return Amount{static_cast<double>(rails_of(cluster, host).size())};
}

std::optional<Amount> slowest_rail(const Cluster& cluster, const Host& host) {
  std::optional<Amount> slowest;
  for (const auto& [name, Gbps] : rails_of(cluster, host)) {
    if (Gbps && (!slowest || *Gbps < slowest->value))
      slowest = {*Gbps, describe_adapter(cluster, host.name, name)};
  }
  return slowest;
}

const std::vector<Equipment>& equipment() {
  static const std::vector<Equipment> all{
      {"gpus", "GPUs", count_gpus},
      {"rails", "active rails", count_rails},
      {"rate", "Gbit/s", slowest_rail},
  };
  return all;
}

/// The value that more than half of the hosts have.
template <class Value>
std::optional<Value> value_of_most(const std::vector<Value>& values) {
  std::map<Value, std::size_t> votes;
  for (const Value& value : values) {
    if (2 * ++votes[value] > values.size()) return value;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> expectable_equipment() {
  std::vector<std::string> names;
  for (const Equipment& piece : equipment()) names.push_back(piece.name);
  return names;
}

std::string describe_adapter(const Cluster& /*cluster*/, const std::string& /*host*/,
                             const std::string& adapter) {
  return adapter;
}

std::map<std::string, std::vector<std::string>> equipment_faults(const Cluster& cluster,
                                                                 const Criteria& criteria) {
  std::map<std::string, std::vector<std::string>> faults;
  for (const Equipment& piece : equipment()) {
    std::map<std::string, std::optional<Amount>> amounts;
    std::vector<double> known;
    for (const Host& host : cluster.report.hosts) {
      if (const auto& amount = amounts[host.name] = piece.amount_on(cluster, host))
        known.push_back(amount->value);
    }
    const bool expected = criteria.expected.contains(piece.name);
    const std::optional<double> due = expected ? criteria.expected.at(piece.name) : value_of_most(known);
    for (const auto& [host, amount] : amounts) {
      if (!due || (amount ? amount->value >= *due : !expected)) continue;
      faults[host].push_back(fmt::format("{} has {} {}, where {:g} {}",
                                         amount && !amount->part.empty() ? amount->part : "it",
                                         amount ? fmt::format("{:g}", amount->value) : "an unknown number of",
                                         piece.unit, *due, expected ? "are expected" : "are usual"));
    }
  }
  return faults;
}

}  // namespace ncclbench
