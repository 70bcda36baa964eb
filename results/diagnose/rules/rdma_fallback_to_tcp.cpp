#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

constexpr const char* slingshot_fix =
    "NCCL needs the aws-ofi-nccl plug-in for Slingshot: load the site's NCCL module, or put the plug-in's "
    "lib directory on LD_LIBRARY_PATH. fi_info -p cxi must list the NICs where the ranks run";

/// The lines that show RDMA hardware on a host whose NCCL took sockets.
analysis::Events signs_of_unused_rdma(const analysis::ReportIndex& report_index) {
  analysis::Events signs = report_index.events(logged::rdma_unusable);
  for (const Event* list :
       analysis::mentioning(report_index.events(logged::devices), {"]ib", "]mlx", "]rdma", "]hsn"})) {
    if (analysis::mentions(*list, {"NET/Socket"})) signs.push_back(list);
  }
  const analysis::Events& settings = report_index.events(logged::setting);
  const bool turned_off = analysis::logged_value(report_index, "NCCL_IB_DISABLE") == "1";
  for (const Event* named : analysis::mentioning(settings, {"INFO NCCL_IB_HCA", "FI_PROVIDER"})) {
    if (!turned_off || !signs.empty()) signs.push_back(named);
  }
  return signs;
}

Findings check_fallback_to_tcp(const analysis::ReportIndex& report_index) {
  const bool on_efa = !analysis::mentioning(report_index.events(logged::rdma_unusable), {"NET/OFI"}).empty();
  const std::string checks =
      "ibv_devinfo (on EFA, fi_info -p efa) must show an active port where the ranks run: install "
      "libibverbs1 and ibverbs-providers in the image, pass --device /dev/infiniband, "
      "and check NCCL_IB_DISABLE and NCCL_IB_HCA";
  // NCCL only fails for lack of a network if NCCL_NET names one.
  const analysis::Events& events = report_index.events(ids::rdma_fallback_to_tcp);
  if (!analysis::mentioning(events, {"any NET plugin", "not found"}).empty()) {
    return from_events(report_index, events, "the network that NCCL_NET asks for cannot be used",
                       launch_with(report_index.report, {{"NCCL_NET", "Socket"}}) +
                           "\nthat runs over TCP. If the hosts have RDMA, " + checks);
  }
  if (!analysis::mentioning(events, {"NET/OFI"}).empty()) {
    return from_events(report_index, events, "libfabric took its TCP provider",
                       "fi_info -p efa (on Slingshot, -p cxi) must list the NICs where the ranks run: attach "
                       "them to the instance, install the EFA software, and pass the devices into the "
                       "container\nto fail and not fall back: " +
                           launch_with(report_index.report, {{"FI_PROVIDER", "efa"}}));
  }
  const bool is_forced = analysis::logged_setting(report_index, "NCCL_NET") != nullptr;
  const std::string fix =
      checks + (on_efa || is_forced ? ""
                                    : "\nto fail and not fall back: " +
                                          launch_with(report_index.report, {{"NCCL_NET", "IB"}}));
  Findings stated = from_events(report_index, events, "the RDMA network cannot be used", fix);
  if (!stated.empty()) return stated;

  // The start of one host's log does not show whether there are others, but this setting suggests so.
  const std::string veto = analysis::logged_value(report_index, "NCCL_IB_DISABLE") == "1" ? "NCCL_IB_DISABLE"
                           : lower_case(analysis::logged_value(report_index, "NCCL_NET")) == "socket"
                               ? "NCCL_NET"
                               : "";
  const bool is_undecided = !veto.empty() && report_index.events(logged::connected).empty() &&
                            !analysis::did_work(report_index.report) && !report_index.report.rank_count;
  if (!analysis::logged_many_hosts(report_index) && !is_undecided) return {};

  Finding finding{.fix = fix};
  bool uses_sockets = false;
  for (const Process& process : report_index.report.processes) {
    if (!process.nccl || process.nccl->network != "Socket") continue;
    uses_sockets = true;
    add_culprit_process(finding, report_index, process);
  }
  if (!uses_sockets || report_index.events(logged::devices).empty()) return {};
  const analysis::Events signs = signs_of_unused_rdma(report_index);
  if (signs.empty() && report_index.report.status != Status::ok) return {};
  cite_setting(finding, report_index, veto);
  add_log_evidence_by_host(finding, signs);
  add_log_evidence_by_host(finding,
                           analysis::mentioning(report_index.events(logged::devices), {"NET/Socket"}));
  finding.severity = signs.empty() ? Severity::info : Severity::warning;
  finding.summary = fmt::format(
      "NCCL uses TCP sockets{}{}, {}", on_hosts(finding.hosts),
      veto.empty() ? "" : fmt::format(" because {}={}", veto, analysis::logged_value(report_index, veto)),
      signs.empty() ? "which is right unless the hosts have RDMA" : "although there is RDMA hardware");
  const bool on_slingshot = !analysis::mentioning(signs, {"]hsn"}).empty();
  if (on_slingshot) finding.fix = slingshot_fix;
  if (!veto.empty())
    finding.fix =
        fmt::format("unset {}, in the job script and in nccl.conf{}", veto,
                    on_slingshot ? fmt::format("\nif it still takes sockets: {}", slingshot_fix) : "");
  // An interface may be called ib0 without being InfiniBand.
  finding.guess = !signs.empty() && veto.empty() && !on_slingshot &&
                  analysis::mentioning(signs, {"NET/Socket"}).size() == signs.size();
  if (signs.empty()) finding.fix = "ls /sys/class/infiniband on the host itself lists its adapters";
  return {finding};
}

/// Many Ethernet NICs offer RoCE by default, on a network that was never set up for it.
bool is_meant_for_rdma(const RdmaPort* port) {
  return !port->is_roce() || port->rate_Gbps > 25 || port->pci_address.empty();
}

/// What keeps the host off its active ports, where that is known.
std::optional<Evidence> why_rdma_is_unused(const Host& host, const predict::RdmaChoice& choice) {
  if (!choice.usable().empty()) return std::nullopt;
  for (const RdmaPort* port : analysis::active_ports(host)) {
    if (!port->obstacle.empty()) return Evidence{Grade::observed, port->obstacle};
  }
  return Evidence{Grade::predicted, choice.veto.empty() ? choice.variable + " selects no active port"
                                                        : choice.veto + " turns RDMA off"};
}

std::string fix_for_fallback(const analysis::ReportIndex& report_index, const std::string& bars, bool efa) {
  std::string fix;
  if (contains(bars, "/dev/infiniband") || contains(bars, "device file")) {
    fix +=
        "docker run --device /dev/infiniband --ulimit memlock=-1 ...; in a pod, ask for the RDMA device "
        "plug-in's "
        "resource; on a host, modprobe ib_uverbs\n";
  }
  if (contains(bars, "libibverbs"))
    fix += "apt-get install libibverbs1 ibverbs-providers, where the ranks run\n";
  if (efa && report_index.report.uses_nccl()) fix += "put aws-ofi-nccl's lib directory on LD_LIBRARY_PATH\n";
  return fix + launch_on_rdma(report_index);
}

Findings check_unused_slingshot(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (!report_index.spans_hosts() || report.is_from_logs()) return {};
  Finding finding{
      .severity = Severity::warning,
      .fix = report.uses_nccl() ? slingshot_fix : "use Cray MPICH, or an MPI with libfabric's cxi provider"};
  for (const Host& host : report.hosts) {
    if (analysis::has_slingshot(host) && analysis::went_over_tcp(report_index, host))
      finding.hosts.push_back(host.name);
  }
  if (finding.hosts.empty()) return {};
  finding.summary =
      fmt::format("the ranks talk over TCP{}, although the hosts have Slingshot", on_hosts(finding.hosts));
  add_evidence(finding, Grade::observed, "sockets carried the data" + on_hosts(finding.hosts));
  return {finding};
}

Findings check_unused_ports(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (report.backend.empty() || report.uses_gloo() || !analysis::network_matters(report_index)) return {};
  if (Findings slingshot = check_unused_slingshot(report_index); !slingshot.empty()) return slingshot;
  const bool forecast = analysis::stage_of(report) == analysis::Stage::forecast;
  Finding finding;
  std::map<std::string, std::pair<Grade, std::vector<std::string>>> bars;
  std::size_t equipped = 0;
  bool meant = false;
  bool efa = false;
  for (const Host& host : report.hosts) {
    const predict::PortList active = analysis::active_ports(host);
    equipped += host.rdma_ports.empty() ? 0U : 1U;
    if (active.empty()) continue;
    const predict::RdmaChoice choice = analysis::rdma_choice(report_index, host);
    const std::optional<Evidence> bar = why_rdma_is_unused(host, choice);
    if (forecast ? !bar : !analysis::went_over_tcp(report_index, host)) continue;
    meant |= choice.insists || std::ranges::any_of(active, is_meant_for_rdma);
    efa |= active.front()->is_efa();
    finding.hosts.push_back(host.name);
    for (const RdmaPort* port : analysis::fitting_ports(report_index, host, active))
      finding.interfaces.push_back(port->name);
    if (!bar) continue;
    bars[bar->text].first = bar->grade;
    bars[bar->text].second.push_back(host.name);
  }
  if (finding.hosts.empty()) return {};

  const std::string ports = fmt::format("{}", fmt::join(sorted_unique(finding.interfaces), ", "));
  if (!forecast) add_evidence(finding, Grade::observed, "sockets carried the data" + on_hosts(finding.hosts));
  // One host that cannot use RDMA may force its peers onto TCP too.
  if (!bars.empty()) finding.hosts.clear();
  std::string all_bars;
  for (const auto& [text, bar] : bars) {
    finding.hosts.insert(finding.hosts.end(), bar.second.begin(), bar.second.end());
    add_evidence(finding, bar.first, text + on_hosts(bar.second));
    all_bars += text;
  }
  const bool only_a_remark =
      !meant || equipped < report.hosts.size() || (forecast && !report_index.spans_hosts());
  finding.severity = only_a_remark ? Severity::info : Severity::warning;
  finding.summary = fmt::format("the ranks {} over TCP{}, although RDMA is up on {}",
                                forecast ? "would talk" : "talk", on_hosts(finding.hosts), ports);
  finding.fix = fix_for_fallback(report_index, all_bars, efa);
  return {finding};
}

}  // namespace

Rule rdma_fallback_to_tcp() {
  return {.id = ids::rdma_fallback_to_tcp,
          .title = "The hosts have RDMA, but the job uses TCP",
          .explanation =
              "NCCL uses sockets, with no error, if it finds no usable adapter: the image lacks libibverbs "
              "or its provider, the container lacks /dev/infiniband, `NCCL_IB_HCA` matches nothing, or "
              "`NCCL_IB_DISABLE` is set. The job ends normally, several times slower. This is a warning only "
              "with evidence that RDMA was there, such as an IPoIB or Slingshot interface or an adapter that "
              "would not open. Open MPI does the same where its settings turn UCX off, as Debian's do. "
              "In a run the evidence is an active port beside sockets that carried the data; IPoIB is TCP. "
              "A RoCE port of 25 Gbit/s or less that no setting asks for is reported only as "
              "information.",
          .check = check_unused_ports,
          .consequences = {ids::nic_slower_path, ids::perf_below_expected},
          .check_events = check_fallback_to_tcp,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
