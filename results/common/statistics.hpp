#pragma once

#include <span>
#include <vector>

namespace ncclbench {

// Each of these gives 0 where there are too few values.

double mean(std::span<const double> values);
double median(std::vector<double> values);

/// The sample standard deviation.
double standard_deviation(std::span<const double> values);

/// The standard error of the mean, as a fraction of the mean.
double relative_error(std::span<const double> values);

/// The nearest-rank percentile of values in ascending order.
double percentile(std::span<const double> sorted, double percent);

}  // namespace ncclbench
