#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "results/common/files.hpp"
#include "results/common/units.hpp"
#include "results/compare/series.hpp"

namespace ncclbench::compare {

/// The directory within a history for runs like these: "LABEL/16-ranks-all_reduce-5f3a91c2". Runs of another
/// rank count, backend, timing method or sweep get another one.
std::filesystem::path history_dir(const std::string& label, const std::vector<Report>& reports);

/// The nights of one such directory. An index holds each night's verdict, so that only the nights that are
/// compared need to be read. It is locked for as long as this lives. Throws InputError.
class History {
 public:
  History(std::filesystem::path dir, Seconds lock_timeout);

  const std::filesystem::path& dir() const { return dir_; }
  const std::vector<Night>& nights() const { return nights_; }

  /// The reports of these nights. Nights whose files have been deleted or are damaged are left out.
  RunSet load(std::string label, const std::vector<int>& numbers) const;

  /// A note for each damaged file that `load` has met.
  std::vector<std::string> notes() const { return {notes_.begin(), notes_.end()}; }

  int next_number() const;

  /// The index is written last, so that a night is there whole or not at all.
  void add(const Night& night, const std::vector<Report>& reports);

  /// Writes a file of the directory, unless an earlier write has failed. A failure is kept and not thrown, so
  /// that the night's verdict can still be shown. Returns whether the file was written.
  bool store(const std::filesystem::path& file, std::string_view content);

  const std::optional<WriteError>& failed_write() const { return failed_write_; }

 private:
  std::filesystem::path file_of(int night) const;

  std::filesystem::path dir_;
  std::shared_ptr<std::FILE> lock_;
  std::vector<Night> nights_;
  mutable std::set<std::string> notes_;
  std::optional<WriteError> failed_write_;
};

}  // namespace ncclbench::compare
