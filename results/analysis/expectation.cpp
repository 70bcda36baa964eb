#include "results/analysis/expectation.hpp"

#include <fmt/format.h>

#include <set>

#include "results/analysis/paths.hpp"
#include "results/analysis/rails.hpp"
#include "results/analysis/references.hpp"
#include "results/analysis/usage.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::analysis {
namespace {

struct Layout {
  double ranks = 0;
  double hosts = 0;
  double per_host = 0;  // on the host that has the most
  const GpuReference* gpus = nullptr;
  bool nvlink_seen = false;
};

Layout layout_of(const Report& report) {
  Layout layout{.ranks = static_cast<double>(report.ranks.size())};
  std::map<std::string, double> ranks_on;
  for (const Rank& rank : report.ranks) {
    // Containers of one machine are hosts of their own.
    const auto process = static_cast<std::size_t>(rank.process.value_or(-1));
    const bool is_live = process < report.processes.size() && !report.processes[process].options.empty();
    layout.per_host =
        std::max(layout.per_host, ++ranks_on[is_live ? report.processes[process].host : rank.host]);
  }
  layout.hosts = ranks_on.contains("") ? 0 : static_cast<double>(ranks_on.size());
  if (report.processes.empty() || report.processes.front().gpus.empty()) return layout;
  const Process& first = report.processes.front();
  const std::string& model = first.gpus.front().name;
  for (const GpuReference& reference : gpu_references) {
    if (contains(model, reference.model) && !contains(model, "NVL") && !contains(model, "GH200"))
      layout.gpus = &reference;
  }
  layout.nvlink_seen = !first.gpu_health.empty() && first.gpu_health.front().nvlinks > 0;
  return layout;
}

std::optional<Expectation> over_nvlink(const Report& report, const Layout& layout, const Row& row) {
  if (layout.gpus == nullptr || !report.uses_nccl()) return std::nullopt;
  const std::optional<NcclUse>& declared = report.processes.front().nccl;
  const bool reduces_in_switch = row.collective == "all_reduce" && row.op == "sum" && layout.hosts == 1 &&
                                 layout.per_host == 8 && layout.gpus->nvls_GBps > 0 &&
                                 (!declared || declared->nvls.value_or(true)) &&
                                 !report.processes.front().settings.contains("NCCL_ALGO");
  return Expectation{
      .busbw_GBps = reduces_in_switch ? layout.gpus->nvls_GBps : layout.gpus->ring_GBps,
      .basis = fmt::format("published for 8 {} {} ({})", layout.gpus->model,
                           reduces_in_switch ? "with NVLS" : "in a ring", layout.gpus->source),
      .inferred = !layout.nvlink_seen || layout.per_host != 8 || row.collective != "all_reduce"};
}

/// The ports of one card share its PCIe link, and a GPU cannot feed more than its own.
double capacity_Gbps(const ReportIndex& report_index, const Host& host, const predict::PortList& rails) {
  std::map<std::string, double> by_card;
  for (const RdmaPort* port : rails) {
    double& rate = by_card[port->pci_address.substr(0, port->pci_address.rfind('.'))];
    rate += rail_efficiency * port->rate_Gbps.value_or(0);
    if (const PciDevice* nic = device_of(host, *port))
      rate = std::min(rate, pcie_rate_Gbps(*nic).value_or(rate));
  }
  double total = 0;
  for (const auto& [card, rate] : by_card) total += rate;
  double fed = 0;
  for (const PciDevice* gpu : gpus_in_use(report_index, host)) fed += pcie_rate_Gbps(*gpu).value_or(total);
  return fed > 0 ? std::min(total, fed) : total;
}

/// What the weakest host can send.
std::optional<Expectation> over_rails(const ReportIndex& report_index) {
  std::optional<Expectation> least;
  for (const Host& host : report_index.report.hosts) {
    const predict::PortList rails = rails_used(report_index, host);
    const double GBps = capacity_Gbps(report_index, host, rails) / 8;
    if (GBps <= 0) return std::nullopt;
    if (least && least->busbw_GBps <= GBps) continue;
    double nominal = 0;
    for (const RdmaPort* port : rails) nominal += port->rate_Gbps.value_or(0);
    const bool by_pcie = 8 * GBps < 0.99 * rail_efficiency * nominal;
    least = {
        .busbw_GBps = GBps,
        .basis = fmt::format("{} with {:g} Gbit/s{} on each host{}", count_of(rails.size(), "rail"), nominal,
                             rails.size() > 1 ? " in all" : "", by_pcie ? ", limited by PCIe" : ""),
        .inferred = rails.front()->pci_address.empty()};
  }
  return least;
}

/// Each GPU sends through its own rail, so a ring goes at the rate of the slowest one.
std::optional<Expectation> over_one_rail(const Report& report) {
  const ReportIndex report_index(report);
  std::optional<Expectation> least;
  for (const RdmaPort* port : rails_used(report_index, report.hosts.front())) {
    const double GBps = capacity_Gbps(report_index, report.hosts.front(), {port}) / 8;
    if (least && least->busbw_GBps <= GBps) continue;
    least = {.busbw_GBps = GBps,
             .basis = fmt::format("one rail of {:g} Gbit/s, since P2P and shared memory are off",
                                  port->rate_Gbps.value_or(0)),
             .inferred = rails_used(report_index, report.hosts.front()).size() < report.ranks.size()};
  }
  return least;
}

std::optional<Expectation> over_probed_network(const ReportIndex& report_index) {
  const std::map<std::string, double> usual = usual_rates(report_index.report.paths);
  const std::map<std::string, Carriers> carriers = carriers_by_host(report_index);
  std::optional<Expectation> least;
  for (const ProbeResult& path : report_index.report.paths) {
    const auto own = carriers.find(path.from);
    if (own == carriers.end() || !own->second.bytes.contains(path.interface) || !usual.contains(path.network))
      continue;
    // Traffic is striped evenly, so the slowest network sets the pace of all.
    const double rate = usual.at(path.network);
    const double GBps = rate * static_cast<double>(own->second.bytes.size()) / 8;
    if (least && least->busbw_GBps <= GBps) continue;
    least = {.busbw_GBps = GBps,
             .basis = fmt::format("one TCP stream reaches {} on {}", format_rate(rate), path.interface),
             .inferred = rate > probe_ceiling_Gbps};
  }
  return least;
}

std::optional<Expectation> over_usual_rails(const Report& report, const Layout& layout) {
  const auto tells_more = [](const Process& process) {
    return !process.options.empty() || (process.nccl && process.nccl->network == "Socket");
  };
  if (layout.gpus == nullptr || std::ranges::any_of(report.processes, tells_more)) return std::nullopt;
  const double rail = layout.gpus->usual_rail_Gbps;
  return Expectation{
      .busbw_GBps = layout.per_host * rail_efficiency * rail / 8,
      .basis = fmt::format("if each {} has the usual rail of {:g} Gbit/s", layout.gpus->model, rail),
      .inferred = true};
}

std::optional<Expectation> between_hosts(const Report& report, const Layout& layout, const Row& row) {
  const ReportIndex report_index(report);
  std::optional<Expectation> expected = over_rails(report_index);
  if (!expected) expected = over_probed_network(report_index);
  if (!expected) expected = over_usual_rails(report, layout);
  if (!expected) return expected;

  // A ring crosses each host's links once. In an all-to-all each rank sends most of its data across them.
  if (row.collective == "alltoall")
    expected->busbw_GBps *= (layout.ranks - 1) / (layout.per_host * (layout.ranks - layout.per_host));
  // MPI does not say which algorithm it picks, and PCIe between GPUs may well be slower than the network.
  const bool known_inside = layout.per_host == 1 || (layout.gpus != nullptr && layout.nvlink_seen);
  expected->inferred |= !report.uses_nccl() || report.buffers == "host" || !known_inside;
  const std::optional<Expectation> inside =
      layout.per_host > 1 ? over_nvlink(report, layout, row) : std::nullopt;
  if (inside && inside->busbw_GBps < expected->busbw_GBps)
    expected = {.busbw_GBps = inside->busbw_GBps, .basis = inside->basis, .inferred = expected->inferred};
  if (layout.hosts == 2 && layout.per_host > 1 && row.collective == "all_reduce")
    expected->basis += "; between two hosts a tree can exceed that";
  return expected;
}

/// Whether a call of the middle one of the three largest sizes takes long enough for latency not to count.
bool sizes_can_peak(const std::vector<const Row*>& rows, const Report& report, double GBps, double ranks) {
  std::set<std::uint64_t, std::greater<>> sizes;
  for (const Row* row : rows) sizes.insert(row->bytes);
  const std::uint64_t judged = *std::next(sizes.begin(), sizes.size() > 1 ? 1 : 0);
  const double latency_us = *sizes.rbegin() <= KiB ? report.summary.latency_us.value_or(0) : 0;
  const double least_us = std::max(1000 * std::max(ranks / 64, 1.0), 10 * latency_us);
  return judged >= MiB && static_cast<double>(judged) / (GBps * 1e3) >= least_us;
}

}  // namespace

std::optional<Expectation> expectation_of(const Report& report) {
  constexpr std::array bound_by_links{"all_reduce", "all_gather", "reduce_scatter",
                                      "broadcast",  "reduce",     "alltoall"};
  const std::vector<const Row*> rows = headline_rows(report.results);
  const std::optional<double> sustained = report.summary.sustained_busbw_GBps;
  const auto in_other_group = [&](const Rank& rank) { return rank.group != report.ranks.front().group; };
  if (!report.is_sweep() || report.ending || !sustained || rows.empty() || report.ranks.size() < 2 ||
      !has(bound_by_links, rows.front()->collective) || std::ranges::any_of(report.ranks, in_other_group))
    return std::nullopt;

  const Layout layout = layout_of(report);
  if (layout.hosts == 0) return std::nullopt;
  std::optional<Expectation> expected = is_nic_loopback_test(report) ? over_one_rail(report)
                                        : layout.hosts == 1 ? over_nvlink(report, layout, *rows.front())
                                                            : between_hosts(report, layout, *rows.front());
  if (!expected || expected->busbw_GBps <= 0) return std::nullopt;
  if (sizes_can_peak(rows, report, expected->busbw_GBps, layout.ranks))
    expected->percent = 100 * *sustained / expected->busbw_GBps;
  return expected;
}

}  // namespace ncclbench::analysis
