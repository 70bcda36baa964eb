#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "results/model/report.hpp"
#include "results/readers/json_documents.hpp"
#include "results/readers/text_source.hpp"

namespace ncclbench::readers {

/// Every run in a text, whose kind is told by its content: ncclbench reports, or the output of nccl-tests,
/// rccl-tests, OSU or IMB. Never empty. Throws InputError.
std::vector<Report> read_reports(TextSource& text, Detail detail = Detail::everything);

/// The runs of one file.
struct FileRuns {
  std::filesystem::path path;
  std::vector<Report> reports;
};

/// What one argument of a command holds.
struct Input {
  std::filesystem::path path;
  std::vector<FileRuns> files;
  std::vector<std::string> passed_over;  // why, for each file of a directory that holds no run
};

/// Reads a file, "-" for standard input, or the files of a directory in order of name. A directory may hold
/// other files too, but a damaged report or an empty file in it is an error, since that may be a failed
/// launch.
Input read_input(const std::filesystem::path& path, Detail detail = Detail::everything);

/// What to call an input: "ib" for "runs/ib.log.gz" and for "runs/ib/".
std::string short_name(const std::filesystem::path& path);

}  // namespace ncclbench::readers
