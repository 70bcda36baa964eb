#include "results/readers/fabric_files.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml.h>

#include <memory>

#include "results/common/json_fields.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/readers/json_documents.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::readers {
namespace {

constexpr std::uint64_t largest_fabric_file = 256 * MiB;
constexpr std::size_t most_fabric_ports = 1'000'000;

/// Collects switches by name, in the order of the file.
class FabricBuilder {
 public:
  /// The lists are in Slurm's form, such as "n[1-8]". A link between switches is entered at both ends.
  void add(const std::string& name, const std::string& hosts, const std::string& children) {
    if (name.empty()) throw InputError("a switch has no name");
    const std::size_t own = place_of(printable(name));
    for (const std::string& host : names_in(hosts)) fabric_.switches[own].hosts.push_back({host});
    for (const std::string& child : names_in(children)) {
      const std::size_t below = place_of(child);
      fabric_.switches[below].switches.push_back({fabric_.switches[own].name});
      fabric_.switches[own].switches.push_back({child});
    }
  }

  Fabric take(std::string source) {
    fabric_.source = std::move(source);
    return std::move(fabric_);
  }

 private:
  std::size_t place_of(const std::string& name) {
    const auto [known, is_new] = places_.try_emplace(name, fabric_.switches.size());
    if (is_new) fabric_.switches.push_back({name});
    return known->second;
  }

  std::vector<std::string> names_in(const std::string& list) {
    if (list.empty() || list == "(null)") return {};
    std::vector<std::string> names = parse_host_list(printable(list));
    if (names.empty())
      throw InputError(fmt::format("'{:.80}' is not a list of names such as n[1-8]", printable(list)));
    if ((ports_ += names.size()) > most_fabric_ports)
      throw InputError(fmt::format("it has more than {} ports", most_fabric_ports));
    return names;
  }

  Fabric fabric_;
  std::map<std::string, std::size_t> places_;
  std::size_t ports_ = 0;
};

/// A block is a set of hosts that are close, and so stands for a leaf.
Fabric read_topology_conf(std::string_view text) {
  std::string joined(text);
  RE2::GlobalReplace(&joined, R"(\\[ \t]*(?:\r\n|\r|\n))", "");
  std::erase(joined, '"');
  TextSource source("", joined);
  LineSource lines(source);
  FabricBuilder builder;
  while (const std::optional<Line> line = lines.next()) {
    Settings fields;
    for (const std::string& word : split(line->text.substr(0, line->text.find('#')), " \t")) {
      const std::size_t equals = word.find('=');
      if (equals != std::string::npos) fields[lower_case(word.substr(0, equals))] = word.substr(equals + 1);
    }
    const bool has_only_nodes = fields.size() == 1 && fields.contains("nodes");
    if (!fields.contains("switchname") && !fields.contains("blockname") && !has_only_nodes) continue;
    const std::string children = value_of(fields, "switches");
    try {
      // scontrol lists the hosts below every switch, and not only those on its own ports.
      builder.add(value_of(fields, "switchname") + value_of(fields, "blockname"),
                  children.empty() || children == "(null)" ? value_of(fields, "nodes") : "", children);
    } catch (const InputError& reason) {
      throw InputError(fmt::format("line {}: {}", line->number, reason.what()));
    }
  }
  return builder.take("slurm");
}

/// A view of one node of a YAML document. What is missing reads as empty.
struct YamlNode {
  yaml_document_t* document;
  yaml_node_t* node;

  std::string text() const {
    if (node == nullptr || node->type != YAML_SCALAR_NODE) return "";
    return {reinterpret_cast<const char*>(node->data.scalar.value), node->data.scalar.length};
  }

  std::vector<YamlNode> items() const {
    std::vector<YamlNode> all;
    if (node == nullptr || node->type != YAML_SEQUENCE_NODE) return all;
    for (const int* item = node->data.sequence.items.start; item != node->data.sequence.items.top; ++item)
      all.push_back({document, ::yaml_document_get_node(document, *item)});
    return all;
  }

  YamlNode operator[](std::string_view key) const {
    if (node == nullptr || node->type != YAML_MAPPING_NODE) return {document, nullptr};
    for (const auto* pair = node->data.mapping.pairs.start; pair != node->data.mapping.pairs.top; ++pair) {
      if (YamlNode{document, ::yaml_document_get_node(document, pair->key)}.text() == key)
        return {document, ::yaml_document_get_node(document, pair->value)};
    }
    return {document, nullptr};
  }
};

/// Of several topologies, a tree is taken before blocks, and then the cluster's default.
Fabric read_topology_yaml(std::string_view text) {
  yaml_parser_t parser;
  yaml_document_t document;
  ::yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> parser_owner(&parser, ::yaml_parser_delete);
  ::yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  if (::yaml_parser_load(&parser, &document) == 0)
    throw InputError(fmt::format("line {}: {}", parser.problem_mark.line + 1,
                                 parser.problem != nullptr ? parser.problem : "this is no YAML"));
  const std::unique_ptr<yaml_document_t, void (*)(yaml_document_t*)> document_owner(&document,
                                                                                    ::yaml_document_delete);

  const std::vector<YamlNode> topologies =
      YamlNode{&document, ::yaml_document_get_root_node(&document)}.items();
  const auto chosen = std::ranges::max_element(topologies, {}, [](const YamlNode& topology) {
    return std::tuple(topology["tree"].node != nullptr, topology["block"].node != nullptr,
                      lower_case(topology["cluster_default"].text()) == "true");
  });
  FabricBuilder builder;
  if (chosen == topologies.end()) return {};
  for (const YamlNode& each : (*chosen)["tree"]["switches"].items())
    builder.add(each["switch"].text(), each["nodes"].text(), each["children"].text());
  for (const YamlNode& each : (*chosen)["block"]["blocks"].items())
    builder.add(each["block"].text(), each["nodes"].text(), "");
  return builder.take("slurm");
}

/// Each scheme's labels, from the switch that is nearest to a node upwards.
std::vector<std::string> switches_above(const Json& labels) {
  static const std::vector<std::vector<std::string>> schemes{
      {"fabric.topograph.run/tier-0", "fabric.topograph.run/tier-1"},
      {"network.topology.nvidia.com/leaf", "network.topology.nvidia.com/block",
       "network.topology.nvidia.com/spine"},
      {"topology.k8s.aws/network-node-layer-4", "topology.k8s.aws/network-node-layer-3",
       "topology.k8s.aws/network-node-layer-2"},
      {"cloud.google.com/gce-topology-subblock", "cloud.google.com/gce-topology-block"},
  };
  std::vector<std::string> found;
  for (const std::vector<std::string>& scheme : schemes) {
    for (const std::string& label : scheme) {
      if (labels.contains(label)) found.push_back(labels.at(label));
    }
    if (!found.empty()) break;
  }
  return found;
}

Fabric read_kubernetes_nodes(std::string_view text) {
  FabricBuilder builder;
  std::map<std::string, std::string> parents;
  try {
    const Json nodes = parse_json(text);
    for (const Json& node : nodes.at("items")) {
      const std::vector<std::string> above =
          switches_above(node.at("metadata").value("labels", Json::object()));
      if (!above.empty()) builder.add(above[0], node.at("metadata").at("name"), "");
      if (above.size() > 1) parents[above[0]] = above[1];
    }
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("this is not what kubectl get nodes -o json prints: {:.200}", error.what()));
  }
  for (const auto& [leaf, parent] : parents) builder.add(parent, "", leaf);
  Fabric fabric = builder.take("kubernetes");
  if (fabric.switches.empty())
    throw InputError("no node has a label for its switch, as topograph, AWS and GKE set them");
  return fabric;
}

}  // namespace

Fabric read_fabric(TextSource& text) {
  if (starts_as_ibnetdiscover(text.peek())) return read_ibnetdiscover(text);
  const std::string whole = text.read_all(largest_fabric_file);
  static const RE2 yaml_entry(R"((?:^|[\r\n])\s*(?:-\s+)?(?:\{\s*)?"?topology"?\s*:)", RE2::Latin1);
  Fabric fabric;
  try {
    const bool is_kubernetes = starts_as_json(whole) && trim(whole).starts_with('{');
    fabric = is_kubernetes                          ? read_kubernetes_nodes(whole)
             : RE2::PartialMatch(whole, yaml_entry) ? read_topology_yaml(whole)
                                                    : read_topology_conf(whole);
  } catch (const InputError& reason) {
    text.fail(reason.what());
  }
  if (std::ranges::all_of(fabric.switches, [](const Switch& each) { return each.hosts.empty(); }))
    text.fail(
        "puts no host on a switch. It may be Slurm's topology.conf or topology.yaml with a tree or blocks, "
        "or the output of ibnetdiscover or of kubectl get nodes -o json");
  return fabric;
}

}  // namespace ncclbench::readers
