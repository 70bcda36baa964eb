#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/dumps/stacks.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::dumps {

/// Reads what `py-spy dump` prints, as text or as JSON, for any number of processes.
class PySpyDumps {
 public:
  static bool starts_as_json_dump(std::string_view start);

  /// One dump, or several after each other. Throws InputError.
  void read_json(std::string_view text, const std::string& file);

  /// Returns whether the line belongs to a dump.
  bool read_line(const readers::Line& line, const std::string& file);

  bool any() const;

  /// A rank's number comes from its launcher's tag or its file's name. A job stands still if each rank was
  /// dumped twice with the same stack.
  JobState job_state() const;

  /// The stack of the first process's main thread.
  Stack main_stack() const;

 private:
  struct DumpedProcess {
    int pid = 0;
    std::string file;
    std::string host;
    std::optional<int> rank;
    std::vector<Stack> threads;

    const Stack* main_thread() const;
  };

  std::vector<DumpedProcess> processes_;
  std::map<std::string, std::size_t> open_;  // the process whose dump each writer is printing
};

}  // namespace ncclbench::dumps
