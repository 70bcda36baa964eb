#pragma once

#include <string>
#include <vector>

#include "results/launch/login.hpp"
#include "results/model/report.hpp"

namespace ncclbench {

/// An event that would stop a plain mpiexec. The rule of its kind words the finding; the fix comes from here,
/// since only the preflight knows the port and the paths.
struct Obstacle {
  Event event;
  std::string fix;      // "HOST" stands for the hosts that share it
  bool mended = false;  // the launch line goes round it
};

/// A launch line that is being fitted to what the logins found.
struct Fitting {
  LaunchLine line;
  Words command;
  std::vector<Obstacle> obstacles;
  std::vector<std::string> notes;
};

Fitting fit_launch(const LaunchLine& line, const Needs& needs, const std::vector<Login>& logins);

/// The hosts as the logins saw them, with the findings of all rules. What the line mends is a warning.
Report judge_launch(const Fitting& fitting, const std::vector<Login>& logins);

}  // namespace ncclbench
