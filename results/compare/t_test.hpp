#pragma once

#include <optional>
#include <vector>

namespace ncclbench::compare {

/// The chance that Student's t with these degrees of freedom exceeds a value.
double student_tail(double t, int degrees);

/// The difference of two means, and how well it is known.
struct TTest {
  double difference = 0;
  double deviation = 0;  // of one value, pooled over both sides
  double error = 0;      // of the difference
  int degrees = 0;

  /// The chance of a difference this far beyond `truth`, or further, were that the true one.
  double p_value(double truth) const;
};

/// `nights` gives the night of each baseline value. The launches of one night share the same conditions, so
/// where there are three nights or more the error is at least that of predicting one more night from them.
TTest t_test_of(const std::vector<double>& baseline, const std::vector<int>& nights,
                const std::vector<double>& other);

/// How many values on each side show an effect at this level four times in five. Nothing beyond 1,000.
std::optional<int> values_needed(double effect, double deviation, double level);

}  // namespace ncclbench::compare
