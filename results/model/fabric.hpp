#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ncclbench {

/// One port of a switch. Only ibnetdiscover gives more than the peer.
struct SwitchPort {
  std::string peer;  // a host or a switch; empty for an adapter that does not name its host
  std::optional<int> number;
  std::string adapter;  // as the host's description has it
  std::string guid;     // of the adapter's port
  std::string rate;     // "4xNDR"
};

struct Switch {
  std::string name;
  std::string guid;
  std::vector<SwitchPort> hosts;  // a switch that has any is a leaf
  std::vector<SwitchPort> switches;
};

/// How the hosts are cabled.
struct Fabric {
  std::string source;  // slurm, ibnetdiscover or kubernetes
  std::vector<Switch> switches;

  bool lists_cables() const { return source == "ibnetdiscover"; }
};

}  // namespace ncclbench
