#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "results/verdict/links.hpp"

namespace ncclbench::verdict {

using LinkList = std::vector<const Link*>;

/// The simplest explanation of the bad links. Each is in just one of its parts.
struct FaultIsolation {
  std::map<std::string, LinkList> hosts;  // each with all of its links, the good ones too
  std::vector<std::vector<std::string>>
      partitions;  // groups of hosts that are fine inside, the largest first
  LinkList between_islands;
  LinkList unexplained;
};

/// The links of hosts that have failed for another reason count against nobody else.
FaultIsolation isolate_faults(const LinkList& links, const std::set<std::string>& failed);

/// Of the fleet's bandwidth.
double median_share(const LinkList& links);

/// Whether a host that is bad in these links was bad with two partners when it was looked at again.
bool is_confirmed(const LinkList& links_of_host);

}  // namespace ncclbench::verdict
