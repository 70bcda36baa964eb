#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "results/accept/links.hpp"

namespace ncclbench {

using LinkList = std::vector<const Link*>;

/// The simplest account of the bad links. Each is in just one of its parts.
struct Blame {
  std::map<std::string, LinkList> hosts;          // each with all of its links, the good ones too
  std::vector<std::vector<std::string>> islands;  // groups of hosts that are fine inside, the largest first
  LinkList between_islands;
  LinkList unexplained;
};

/// The links of hosts that have failed for another reason count against nobody else.
Blame blame_links(const std::vector<Link>& links, const std::set<std::string>& failed);

}  // namespace ncclbench
