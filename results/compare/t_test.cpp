#include "results/compare/t_test.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "results/common/statistics.hpp"

namespace ncclbench::compare {
namespace {

/// Copies of one file, and figures printed with few digits, must not be mistaken for launches without noise.
constexpr double least_deviation = 0.001;

double squares_about_mean(const std::vector<double>& values) {
  return std::pow(standard_deviation(values), 2) * static_cast<double>(values.size() - 1);
}

double error_between_nights(const std::vector<double>& values, const std::vector<int>& nights) {
  std::map<int, std::vector<double>> by_night;
  for (std::size_t i = 0; i < values.size(); ++i) by_night[nights[i]].push_back(values[i]);
  if (by_night.size() < 3) return 0;
  std::vector<double> means;
  means.reserve(by_night.size());
  for (const auto& [night, own] : by_night) means.push_back(mean(own));
  return standard_deviation(means) * std::sqrt(1 + 1 / static_cast<double>(means.size()));
}

}  // namespace

double student_tail(double t, int degrees) {
  // For whole degrees of freedom the distribution is a finite series in the cosine of this angle.
  const double angle = std::atan(t / std::sqrt(degrees));
  const double cosine = std::cos(angle);
  const bool odd = degrees % 2 == 1;
  double sum = 0;
  double term = odd ? cosine : 1;
  for (int power = odd ? 1 : 0; power <= degrees - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  const double within = odd ? 2 / std::numbers::pi * (angle + std::sin(angle) * sum) : std::sin(angle) * sum;
  return std::clamp((1 - within) / 2, 0.0, 1.0);
}

double TTest::p_value(double truth) const {
  return student_tail(std::abs(difference - truth) / error, degrees);
}

TTest t_test_of(const std::vector<double>& baseline, const std::vector<int>& nights,
                const std::vector<double>& other) {
  TTest t_test{.difference = mean(other) - mean(baseline),
               .degrees = static_cast<int>(baseline.size() + other.size()) - 2};
  if (t_test.degrees < 1) return t_test;
  const double variance = (squares_about_mean(baseline) + squares_about_mean(other)) / t_test.degrees;
  t_test.deviation = std::max(std::sqrt(variance), least_deviation);
  const double weight = 1 / static_cast<double>(baseline.size()) + 1 / static_cast<double>(other.size());
  t_test.error = std::max(t_test.deviation * std::sqrt(weight), error_between_nights(baseline, nights));
  return t_test;
}

std::optional<int> values_needed(double effect, double deviation, double level) {
  constexpr double four_in_five = 0.84;  // standard normal deviates
  for (int count = 2; count <= 1000; count += 1 + count / 20) {
    const double t = effect / (deviation * std::sqrt(2.0 / count));
    if (student_tail(t - four_in_five, 2 * count - 2) <= level) return count;
  }
  return std::nullopt;
}

}  // namespace ncclbench::compare
