#include "results/dumps/ras_reports.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>
#include <sstream>

#include "results/common/json_fields.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/readers/json_documents.hpp"

namespace ncclbench::dumps {
namespace {

constexpr std::size_t largest_ras_json = 256 * MiB;
constexpr std::size_t most_ras_lines = 1'000'000;

template <class... Values>
bool ras_line_is(std::string_view text, const RE2& pattern, Values*... values) {
  return RE2::FullMatch({text.data(), text.size()}, pattern, values...);
}

RasRank ras_rank_of(const Json& rank) {
  return {rank.at("rank"), printable(rank.value("host", "")), rank.value("pid", 0),
          std::to_string(rank.value("cuda_dev", 0))};
}

void read_json_report(const Json& given, RasReport& report) {
  std::set<std::string> gpus;
  const auto counted = [&](const Json& rank) {
    RasRank own = ras_rank_of(rank);
    gpus.insert(fmt::format("{} {} {}", own.address, own.pid.value_or(0), own.gpu));
    return own;
  };
  std::vector<std::size_t> sizes;
  std::set<std::string> hashes;
  for (const Json& communicator : given.at("communicators")) {
    RasCommunicator& own = report.communicators.emplace_back();
    own.hash = printable(communicator.value("hash", ""));
    if (!hashes.insert(own.hash).second)
      own.hash += "/" + printable(communicator.value("secondary_hash", ""));
    sizes.push_back(communicator.at("size"));
    for (const Json& rank : communicator.at("missing_ranks")) {
      own.missing.push_back(counted(rank));
      if (rank.at("status").value("considered_dead", false)) report.dead.push_back(own.missing.back());
    }
    for (const Json& rank : communicator.at("ranks")) {
      const RasRank member = counted(rank);
      for (const auto& entry : rank.at("collective_counts").items()) {
        RasCount& count = own.counts[printable(entry.key())][entry.value().get<std::uint64_t>()];
        ++count.ranks;
        count.named.push_back(member);
      }
    }
  }
  for (std::size_t place = 0; place < sizes.size(); ++place)
    report.communicators[place].is_whole_job = sizes[place] == gpus.size();
}

}  // namespace

RasReport& RasReports::start_report(const std::string& file) {
  if (reports_.size() == 2) reports_.erase(reports_.begin());
  lines_ = 0;
  section_ = Section::none;
  first_group_is_whole_job_ = false;
  return reports_.emplace_back(RasReport{file});
}

bool RasReports::starts_as_json_report(std::string_view start) {
  return readers::starts_as_json(start) &&
         readers::leading_json_fields(start).contains("communicators_count");
}

void RasReports::read_json(readers::TextSource& text) {
  add_json(text.read_all(largest_ras_json), printable(text.name()));
}

// As ncclras prints it, a report starts with this key, and its last brace is the only one that is not
// indented.
bool RasReports::read_json_line(const readers::Line& line, const std::string& file) {
  if (open_json_.empty()) {
    // This runs for every line, and the first byte rules most of them out without a call.
    if (line.text.empty() || line.text[0] != ' ' || !line.text.starts_with(R"(  "nccl_version":)"))
      return false;
    open_json_ = "{";
  }
  if (line.text.starts_with('}')) {
    const std::string whole = std::exchange(open_json_, "") + "}";
    if (contains(whole, R"("communicators_count")")) add_json(whole, file);
    return true;
  }
  const bool belongs = line.text.starts_with("  ") && open_json_.size() < largest_ras_json;
  belongs ? open_json_.append(line.text) : open_json_.erase();
  return belongs;
}

void RasReports::add_json(std::string whole, const std::string& file) {
  // NCCL 2.28 leaves out this comma for a missing rank.
  RE2::GlobalReplace(&whole, R"(("nvml_dev": *\d+)(\s*"status"))", R"(\1,\2)");
  std::istringstream documents(whole);
  try {
    while (!(documents >> std::ws).eof()) {
      RasReport report{file};
      read_json_report(parse_next_json(documents), report);
      start_report(file) = std::move(report);
    }
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: this is not a whole report of ncclras: {:.200}", file, error.what()));
  }
}

bool RasReports::read_line(const readers::Line& line, const std::string& file) {
  static const RE2 totals(R"(\d+ +\S+ +\S+ +\d+ +(\d+))");
  static const RE2 first_group(R"(0 +1 +\S+ +\S+ +(\d+) +\d+ +[A-Z,]+ +[A-Z,]+)");
  static const RE2 heading(R"(#(\d+)-\d+ \(([0-9a-f]+)\) (\w+))");
  if (read_json_line(line, file)) return true;
  const std::string_view text = trim(line.text);
  if (text == "Job summary") start_report(file);
  if (reports_.empty() || reports_.back().file != file || lines_ > most_ras_lines) return false;

  RasReport& report = reports_.back();
  std::string group, hash, word;
  int number = 0;
  if (!report.size && ras_line_is(text, totals, &number)) {
    report.size = number;
  } else if (ras_line_is(text, first_group, &number)) {
    first_group_is_whole_job_ = number == report.size;
  } else if (ras_line_is(text, heading, &group, &hash, &word)) {
    if (report.communicators.empty() || report.communicators.back().hash != "0x" + hash)
      report.communicators.push_back({"0x" + hash, group == "0" && first_group_is_whole_job_});
    section_ = word == "INCOMPLETE" ? Section::missing : Section::other;
  } else if (text == "DEAD" || text == "INCOMPLETE") {
    section_ = text == "DEAD" ? Section::dead : Section::other;
  } else if (section_ != Section::none && line.text.starts_with("  ")) {
    read_section_line(text);
  } else {
    section_ = Section::none;
    return false;
  }
  ++lines_;
  return true;
}

void RasReports::read_section_line(std::string_view text) {
  static const RE2 process(R"(Process (\d+) on node (\S+) managing .*)");
  static const RE2 kind(R"(Communicator ranks have different (?:(\w+) )?(?:collective )?operation counts)");
  static const RE2 launched(
      R"((?:(\d+) ranks have|Rank \d+ has) (?:launched up to operation (\d+)|not launched).*)");
  static const RE2 rank(
      R"(Rank (\d+) .*?-- (?:GPU (\d+)\S* (?:\(.*\) )?managed by process (\d+) on node (\S+)|.*))");
  RasReport& report = reports_.back();
  RasRank member;
  std::string ranks, launches, pid;
  if (section_ == Section::dead && ras_line_is(text, process, &pid, &member.address))
    report.dead.push_back({.address = printable(member.address), .pid = parse_number<int>(pid)});
  if (report.communicators.empty() || section_ == Section::dead) return;
  RasCommunicator& communicator = report.communicators.back();
  if (ras_line_is(text, kind, &collective_)) {
    section_ = Section::counts;
    if (collective_.empty()) collective_ = "collective";
  }
  if (section_ == Section::counts && ras_line_is(text, launched, &ranks, &launches)) {
    launches_ = parse_number<std::uint64_t>(launches).value_or(0);
    communicator.counts[collective_][launches_].ranks = parse_number<std::size_t>(ranks).value_or(1);
  }
  if (!ras_line_is(text, rank, &member.rank, &member.gpu, &pid, &member.address)) return;
  member.pid = parse_number<int>(pid);
  member.address = printable(member.address);
  if (section_ == Section::missing) communicator.missing.push_back(member);
  if (section_ == Section::counts) communicator.counts[collective_][launches_].named.push_back(member);
}

}  // namespace ncclbench::dumps
