#pragma once

#include <nlohmann/json_fwd.hpp>

#include "results/model/report.hpp"

namespace ncclbench::readers {

/// Whether this is what `-J` makes nccl-tests write.
bool is_nccl_tests_document(const nlohmann::ordered_json& json);

Report read_nccl_tests_document(const nlohmann::ordered_json& json);

}  // namespace ncclbench::readers
