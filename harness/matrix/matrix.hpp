#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/matrix/folder.hpp"
#include "results/compare/series.hpp"
#include "results/launch/launch_line.hpp"
#include "results/matrix/workers.hpp"

namespace ncclbench {

/// Launches recipes on a plan's hosts, and keeps their reports.
class Matrix {
 public:
  using Tell = std::function<void(const std::string&)>;

  /// `line` is what every recipe starts from. `tell` is given the progress, piece by piece.
  Matrix(MatrixPlan plan, LaunchLine line, const std::filesystem::path& folder, Tell tell);

  const MatrixPlan& plan() const { return plan_; }

  /// The line of a recipe that needs no container, without this run's own flags.
  LaunchLine line_of(const Recipe& recipe) const;

  /// All that one launch runs, a line a command.
  std::string commands_of(const Recipe& recipe) const;

  /// Makes the folder. Nothing is written before.
  void open();

  /// Brings each recipe to this many launches, one of each in turn, so that a drift of the cluster falls on
  /// all alike. One that has failed is not launched again. Throws Interrupted.
  void measure(const std::vector<Recipe>& recipes, int launches);

  /// In the order of their first launches.
  const std::vector<RunSet>& runs() const { return runs_; }
  const RunSet& runs_of(const Recipe& recipe) const;

 private:
  struct Commands {
    std::vector<WorkerContainer> workers;
    Words launch;

    std::string text() const;
  };

  Commands prepare(const Recipe& recipe) const;
  Report launch(const Recipe& recipe, const Commands& commands, int number) const;
  void look_for_silent_cause(Report& report, const Recipe& recipe) const;

  MatrixPlan plan_;
  LaunchLine line_;
  MatrixFolder folder_;
  Tell tell_;
  bool writes_hostfile_;
  std::vector<RunSet> runs_;
};

}  // namespace ncclbench
