#pragma once

#include <string_view>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::readers {

/// A valid file that holds something other than benchmark runs.
class NoRunsError : public InputError {
 public:
  using InputError::InputError;
};

/// Whether a file that starts so is JSON, and no log whose lines start with a tag in brackets.
bool starts_as_json(std::string_view start);

/// The outer keys that a JSON document begins with, each with its value where that is text. The document may
/// be cut off, so this tells what kind of file it is before the whole is read.
Settings leading_json_fields(std::string_view start);

/// How much of each row to read. Samples are most of a report's bytes, and no comparison uses them.
enum class Detail { everything, without_samples };

/// The runs in JSON text: reports or nccl-tests' documents, alone, in an array or one after another.
/// Throws InputError.
std::vector<Report> read_json_documents(std::string_view text, Detail detail, std::size_t most = SIZE_MAX);

}  // namespace ncclbench::readers
