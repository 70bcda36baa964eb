#include <fmt/format.h>
#include <re2/re2.h>

#include "results/common/error.hpp"
#include "results/common/text.hpp"
#include "results/readers/fabric_files.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::readers {
namespace {

/// "MF0;leaf-01:MQM9701/U1" is leaf-01. An unmanaged switch has only its maker's words, so its GUID stands
/// in.
std::string name_of_switch(const std::string& description, const std::string& guid) {
  static const RE2 managed(R"(MF\d+;([^:]+):.*)", RE2::Latin1);
  std::string name;
  if (RE2::FullMatch(description, managed, &name)) return printable(name);
  return description.empty() || contains(description, " ") ? "S-" + guid : printable(description);
}

/// A host describes an adapter as "gpu-07 mlx5_2", until which it has its maker's words.
SwitchPort port_to_adapter(const std::string& description) {
  const std::vector<std::string> words = split(printable(description), " ");
  if (words.size() != 2 || words[0] == "localhost") return {};
  return {.peer = words[0], .adapter = words[1]};
}

/// Names that several switches have are replaced by their GUIDs. Until here a port knows its peer's GUID.
void name_peers(Fabric& fabric) {
  std::map<std::string, int> uses;
  for (const Switch& each : fabric.switches) ++uses[each.name];
  std::map<std::string, std::string> names;
  for (Switch& each : fabric.switches) {
    if (uses[each.name] > 1) each.name = "S-" + each.guid;
    names[each.guid] = each.name;
  }
  for (Switch& each : fabric.switches) {
    for (SwitchPort& port : each.switches) {
      if (!names.contains(port.guid))
        throw InputError(
            fmt::format("it is cut off: {} is cabled to the switch {}, which it does not describe", each.name,
                        port.guid));
      port.peer = names.at(port.guid);
    }
  }
}

}  // namespace

bool starts_as_ibnetdiscover(std::string_view start) {
  static const RE2 record(R"((?:Switch|Ca)\s+\d+\s+"[SH]-[0-9a-f]{16}")", RE2::Latin1);
  return RE2::PartialMatch({start.data(), start.size()}, record);
}

Fabric read_ibnetdiscover(TextSource& text) {
  constexpr std::size_t most_ports = 1'000'000;
  static const RE2 heading(R"~((Switch|Ca|Rt)\s+\d+\s+"\w-([0-9a-f]{16})"(?:\s+#\s*"([^"]*)")?.*)~",
                           RE2::Latin1);
  static const RE2 cable(
      R"~((?:\[(\d{1,4})\]\S*\s+)?"([SH])-([0-9a-f]{16})"\[\d+\](?:\[ext \d+\])?(?:\(([0-9a-f]+)\))?\s*(?:#\s*"([^"]*)"(.*))?)~",
      RE2::Latin1);
  static const RE2 rate(R"(\b(\d{1,2}x[A-Z]{3}\d*)\b)", RE2::Latin1);
  Fabric fabric{.source = "ibnetdiscover"};
  bool is_in_switch = false;
  std::size_t ports = 0;
  LineSource lines(text);
  while (const std::optional<Line> line = lines.next()) {
    const std::string own(trim(line->text));
    std::string kind, guid, description, number, port_guid, rest;
    if (RE2::FullMatch(own, heading, &kind, &guid, &description)) {
      is_in_switch = kind == "Switch";
      if (is_in_switch) fabric.switches.push_back({name_of_switch(description, guid), guid});
    } else if (is_in_switch &&
               RE2::FullMatch(own, cable, &number, &kind, &guid, &port_guid, &description, &rest)) {
      if (contains(description, "Aggregation Node")) continue;  // SHARP's, inside the switch
      SwitchPort port = kind == "H" ? port_to_adapter(description) : SwitchPort();
      port.number =
          number.empty() ? line->rank() : parse_number<int>(number);  // "[3] " looks like a launcher's tag
      port.guid = fmt::format("{:0>16}", port_guid.empty() ? guid : port_guid);
      RE2::PartialMatch(rest, rate, &port.rate);
      (kind == "H" ? fabric.switches.back().hosts : fabric.switches.back().switches)
          .push_back(std::move(port));
      ++ports;
    }
    if (ports + fabric.switches.size() > most_ports)
      text.fail(fmt::format("has more than {} ports", most_ports));
  }
  if (ports == 0) text.fail("is from ibnetdiscover, but shows no switch with a cable");
  try {
    name_peers(fabric);
  } catch (const InputError& reason) {
    text.fail(reason.what());
  }
  return fabric;
}

}  // namespace ncclbench::readers
