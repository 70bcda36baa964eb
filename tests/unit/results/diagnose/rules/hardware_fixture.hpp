#pragma once

#include <gmock/gmock.h>

#include <span>

#include "results/diagnose/outcome.hpp"
#include "results/predict/prediction.hpp"
#include "tests/unit/results/diagnose/rules/h100_cluster.hpp"

namespace ncclbench::diagnose {

/// Four healthy hosts of eight H100, with the means to break one thing on n2.
class Hardware : public testing::Test {
 protected:
  Host& n2() { return report.hosts[1]; }
  RdmaPort& rail() { return n2().rdma_ports[3]; }
  Process& rank() { return report.processes[11]; }  // whose rail that is
  PciDevice& gpu() { return n2().devices[6]; }
  PciDevice& nic() { return n2().devices[7]; }
  std::span<Process> ranks_on_n2() { return std::span(report.processes).subspan(8, 8); }

  void set_everywhere(const std::string& variable, const std::string& value) {
    for (Process& process : report.processes) process.settings[variable] = value;
  }

  void before_the_run() {
    report.kind = "doctor";
    report.results.clear();
    for (Process& process : report.processes) {
      process.nccl.reset();
      process.payload_bytes.reset();
      process.connections.clear();
    }
    for (Host& host : report.hosts) {
      for (RdmaPort& port : host.rdma_ports) port.use.reset();
    }
  }

  void hang() {
    report.ending = Ending::stall;
    for (Process& process : report.processes)
      process.state = {.contact = Contact::answered, .phase = Phase::measuring};
  }

  void go_over_tcp() {
    for (Process& process : report.processes) {
      process.nccl = {
          .network = "Socket", .devices_used = {"bond0"}, .transports = {"P2P", "NET"}, .gpudirect = false};
      process.connections[0].sent_bytes = 100 * GiB;
    }
  }

  void make_rails_roce() {
    for (Host& host : report.hosts) {
      for (RdmaPort& port : std::span(host.rdma_ports).first(8))
        std::tie(port.link_layer, port.gids) = std::tie("Ethernet", host.rdma_ports[10].gids);
    }
  }

  /// Each finding that is no remark, as "error run.hang n2".
  std::vector<std::string> alarms() {
    for (Process& process : report.processes)
      process.predicted = predict::predict(report.hosts[process.index / 8], process);
    finalize_report(report);
    std::vector<std::string> lines;
    for (const Finding& finding : report.findings) {
      if (finding.severity == Severity::info) continue;
      lines.push_back(fmt::format("{} {} {}", name(finding.severity), finding.id,
                                  finding.hosts.size() == 1 ? finding.hosts[0] : "*"));
    }
    return lines;
  }

  /// All the words of the first finding.
  std::string words() const {
    const Finding& finding = report.findings.at(0);
    std::string text = finding.summary + "\n" + finding.fix;
    for (const Evidence& line : finding.evidence) text += "\n" + line.text;
    return text;
  }

  Report report = h100_cluster(4);
};

#define EXPECT_ONLY(alarm, part)             \
  ASSERT_THAT(alarms(), ElementsAre(alarm)); \
  EXPECT_THAT(words(), HasSubstr(part))

}  // namespace ncclbench::diagnose
