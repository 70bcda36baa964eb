#include "harness/matrix/search.hpp"

#include "results/diagnose/outcome.hpp"
#include "results/matrix/candidates.hpp"
#include "results/matrix/standings.hpp"

namespace ncclbench {
namespace {

/// The best of several noisy figures is too good, so a winner has to win these as well.
constexpr int launches_to_confirm = 2;

Recipe winning_recipe(const Matrix& matrix, const Recipe& holder, const std::vector<Recipe>& challengers) {
  std::vector<RunSet> runs;
  runs.reserve(challengers.size());
  for (const Recipe& recipe : challengers) runs.push_back(matrix.runs_of(recipe));
  const std::string label = winner_of(matrix.runs_of(holder), runs).label;
  const auto winner = std::ranges::find(challengers, label, &Recipe::name);
  return winner == challengers.end() ? holder : *winner;
}

}  // namespace

std::optional<Recipe> search_settings(Matrix& matrix) {
  const auto first_report = [&](const Recipe& recipe) { return matrix.runs_of(recipe).reports.front(); };
  matrix.measure({default_recipe}, 1);
  const std::vector<Recipe> networks = network_recipes(first_report(default_recipe));
  matrix.measure(networks, 1);
  // One launch each picks what to tune, so that all the later launches can be interleaved.
  const Recipe base = winning_recipe(matrix, default_recipe, networks);
  if (!is_sound(first_report(base))) return std::nullopt;
  const std::vector<Recipe> tunings = tuning_recipes(base, first_report(base));

  std::vector<Recipe> all{default_recipe};
  all.insert(all.end(), networks.begin(), networks.end());
  all.insert(all.end(), tunings.begin(), tunings.end());
  matrix.measure(all, matrix.plan().repeats);

  // A tuning has to beat its own base, or it would be recommended for its network's merit.
  const auto finalists = [&] {
    std::vector<Recipe> challengers = networks;
    challengers.push_back(winning_recipe(matrix, base, tunings));
    return std::vector{default_recipe, base, winning_recipe(matrix, default_recipe, challengers)};
  };
  const int launches = matrix.plan().repeats + launches_to_confirm;
  std::vector<Recipe> leading = finalists();
  for (; leading.back().name != default_recipe.name; leading = finalists()) {
    const auto is_settled = [&](const Recipe& recipe) {
      const std::vector<Report>& reports = matrix.runs_of(recipe).reports;
      return std::ssize(reports) == launches || !is_sound(reports.back());
    };
    if (std::ranges::all_of(leading, is_settled)) break;
    matrix.measure(leading, launches);
  }
  return sustained_of(matrix.runs_of(leading.back())) ? std::optional(leading.back()) : std::nullopt;
}

}  // namespace ncclbench
