#include "results/predict/nccl_algorithms.hpp"

#include "results/common/text.hpp"

namespace ncclbench::predict {
namespace {

std::vector<std::string_view> algorithms_of(Collective collective) {
  switch (collective) {
    case Collective::all_reduce: return {"Ring", "Tree", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree"};
    case Collective::all_gather:
    case Collective::reduce_scatter: return {"Ring", "PAT", "NVLS", "CollNetDirect"};
    case Collective::broadcast:
    case Collective::reduce: return {"Ring"};
    default: return {};
  }
}

}  // namespace

bool nccl_algo_allows(std::string_view setting, Collective collective, std::string_view algorithm) {
  std::string function(name(collective));
  std::erase(function, '_');
  bool allowed = true;
  for (const std::string& entry : split(lower_case(setting), ";")) {
    const std::vector<std::string> parts = split(entry, ":");
    if (parts.empty() || (parts.size() > 1 && parts[0] != function)) continue;
    const std::string& list = parts.back();
    allowed = has(split(list, "^,"), lower_case(algorithm)) != list.starts_with('^');
  }
  return allowed;
}

bool nccl_algo_allows_any(std::string_view setting, Collective collective) {
  const std::vector<std::string_view> algorithms = algorithms_of(collective);
  return algorithms.empty() || std::ranges::any_of(algorithms, [&](std::string_view algorithm) {
           return nccl_algo_allows(setting, collective, algorithm);
         });
}

bool nccl_algo_allows_ring_or_tree(std::string_view setting) {
  return nccl_algo_allows(setting, Collective::all_reduce, "Ring") ||
         nccl_algo_allows(setting, Collective::all_reduce, "Tree");
}

}  // namespace ncclbench::predict
