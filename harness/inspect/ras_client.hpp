#pragma once

#include <string>
#include <vector>

#include "harness/inspect/rank_processes.hpp"
#include "results/dumps/ras_reports.hpp"

namespace ncclbench::inspect {

/// Asks the RAS subsystem of a job's NCCL for its status, as ncclras does. It sends nothing that changes the
/// job, and speaks only to a socket that one of the job's ranks holds.
class RasClient {
 public:
  /// Prints a warning for a release that a query has crashed. It must run in the ranks' network namespace.
  RasClient(const std::vector<RankProcess>& ranks, const TcpSockets& sockets,
            std::vector<std::string>& notes);

  /// `lacks_a_rank` says that one is known to be stopped or gone. A failure is noted, and ends the queries.
  void query(bool lacks_a_rank);

  JobState job_state() const { return reports_.job_state(); }

 private:
  void give_up(const std::string& reason);

  std::vector<std::string>& notes_;
  std::string address_;
  int port_ = 0;
  std::string release_;
  bool crashes_if_rank_is_missing_ = false;
  dumps::RasReports reports_;
};

}  // namespace ncclbench::inspect
