#pragma once

#include <span>
#include <string>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::reporters {

// A report's facts as nccl-tests states them, for its table and its JSON alike.

/// The measured rows, with the groups of NCCL_TESTS_SPLIT made one as the ranks of a group are.
std::vector<Row> rows_of_whole_job(const Report& report, std::span<const Row> rows);

/// "none", or whatever else that program prints for a collective that has no operation.
std::string redop_of(const Row& row);

/// Where nccl-tests has no check it prints N/A, and scripts expect that. A wrong value is never hidden.
bool shows_wrong(const Row& row);

/// The number of checks that failed.
int out_of_bounds(const Report& report);

struct DeviceLine {
  int rank;
  int group;
  int pid;
  std::string hostname;
  int device;
  std::string bus;
  std::string name;
};

std::vector<DeviceLine> device_lines(const Report& report);

/// One of `Report::options`, or 0.
std::int64_t option_number(const Report& report, const std::string& key);

/// 22809 for NCCL 2.28.9, and 0 without NCCL.
int nccl_version_code(const Report& report);

/// Its -z.
int blocking_mode(const Report& report);

/// The spread of the iterations of -I, in percent.
double variation_percent(const Row& row, std::size_t skipped);

std::string local_time_now();

}  // namespace ncclbench::reporters
