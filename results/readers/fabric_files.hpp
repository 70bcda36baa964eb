#pragma once

#include <string_view>

#include "results/model/fabric.hpp"
#include "results/readers/text_source.hpp"

namespace ncclbench::readers {

/// Reads Slurm's topology.conf or topology.yaml, the output of `scontrol show topology` or of ibnetdiscover,
/// or that of `kubectl get nodes -o json`. The kind is told by the content. Throws InputError.
Fabric read_fabric(TextSource& text);

bool starts_as_ibnetdiscover(std::string_view start);

/// Throws InputError.
Fabric read_ibnetdiscover(TextSource& text);

}  // namespace ncclbench::readers
