#pragma once

#include "results/model/host.hpp"
#include "results/model/process.hpp"

namespace ncclbench::predict {

/// The interfaces that NCCL and Open MPI will pick on this host, given the process's settings and versions.
/// An alias such as eth0:1 is given as its device. An unknown NCCL version behaves as the newest.
Prediction predict(const Host& host, const Process& process);

}  // namespace ncclbench::predict
