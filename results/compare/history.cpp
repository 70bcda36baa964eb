#include "results/compare/history.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <zlib.h>

#include <cctype>
#include <set>
#include <thread>

#include "results/common/files.hpp"
#include "results/common/messages.hpp"
#include "results/common/text.hpp"
#include "results/compare/comparison_json.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/readers/read.hpp"

namespace ncclbench::compare {
namespace {

namespace fs = std::filesystem;

constexpr int history_schema_version = 1;

/// The options that say what is measured. Any other may change from night to night, and shows as a
/// difference.
constexpr std::array sweep_options{"collective", "datatype",  "op",        "minbytes",
                                   "maxbytes",   "stepbytes", "stepfactor"};

std::string checksum(const std::string& text) {
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

/// A name that stays within its directory, and that no other text gives.
std::string file_name_for(const std::string& text) {
  std::string name = text.substr(0, 64);
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-' && c != '_' && c != '.') c = '_';
  }
  if (name.starts_with('.')) name.front() = '_';
  return name == text ? name : name + "-" + checksum(text);
}

/// What was asked for where that is recorded, since a run that is slow or hangs measures fewer sizes.
std::string describe_request(const Report& report) {
  std::string text = fmt::format("{} {} {} {}", report.backend, report.buffers, report.timing,
                                 report.rank_count.value_or(0));
  for (const char* option : sweep_options) text += " " + value_of(report.options, option);
  if (report.options.contains("alltoallv")) text += " " + report.options.at("alltoallv");
  if (report.workload) return text + " " + describe_work(*report.workload);
  if (report.options.contains("minbytes")) return text;
  std::set<std::string> cases;
  for (const Row& row : report.results)
    cases.insert(fmt::format("{} {} {} {}", row.collective, row.datatype, row.op, row.bytes));
  return fmt::format("{} {}", text, fmt::join(cases, " "));
}

/// False on a shared file system that has no locks, which is no reason to stop.
bool await_lock(std::FILE* file, const fs::path& path, Seconds timeout) {
  const auto start = Clock::now();
  bool has_told = false;
  while (::flock(fileno(file), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return false;
    const Seconds waited = Clock::now() - start;
    if (waited > timeout) {
      throw InputError(fmt::format(
          "another process has held {} for {:g} s, so tonight's runs were neither judged nor stored. "
          "End it (fuser -v {} finds it on this host), and run this command again",
          path.string(), timeout.count(), shell_word(path.string())));
    }
    if (waited > Seconds(1) && !std::exchange(has_told, true))
      print_message(fmt::format("waiting up to {:g} s for another process to release {}", timeout.count(),
                                path.string()));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

}  // namespace

fs::path history_dir(const std::string& label, const std::vector<Report>& reports) {
  auto typical = std::find_if(reports.begin(), reports.end(), diagnose::is_valid_run);
  if (typical == reports.end())
    typical =
        std::find_if(reports.begin(), reports.end(), [](const Report& report) { return report.rank_count; });
  const Report& report = typical == reports.end() ? reports.at(0) : *typical;
  std::string collective = value_of(report.options, "collective");
  if (collective.empty() && !report.results.empty()) collective = report.results.front().collective;
  collective = collective.substr(0, collective.find(','));
  return fs::path(file_name_for(label)) /
         fmt::format("{}-ranks-{}-{}", report.rank_count ? std::to_string(*report.rank_count) : "unknown",
                     file_name_for(collective.empty() ? "sweep" : collective),
                     checksum(describe_request(report)));
}

History::History(fs::path dir, Seconds lock_timeout) : dir_(std::move(dir)) {
  std::error_code error;
  fs::create_directories(dir_, error);
  if (std::FILE* lock = error ? nullptr : std::fopen((dir_ / ".lock").c_str(), "ae")) {
    lock_.reset(lock, [](std::FILE* file) { std::fclose(file); });
    if (await_lock(lock, dir_ / ".lock", lock_timeout)) discard_all_drafts(dir_);
  } else {
    failed_write_.emplace(dir_, error ? error.value() : errno);  // its nights can still judge tonight
  }

  const fs::path index = dir_ / "history.json";
  if (!fs::exists(index, error)) {
    if (failed_write_) throw WriteError(*failed_write_);
    return;
  }
  try {
    const Json json = parse_json(read_file(index).value_or(""));
    if (json.at("schema_version").get<int>() > history_schema_version)
      throw InputError("a newer ncclbench wrote it");
    json.at("nights").get_to(nights_);
  } catch (const std::exception& reason) {
    throw InputError(fmt::format(
        "cannot read {}: {}. Restore it, or move it away to start a new baseline beside the stored nights",
        index.string(), reason.what()));
  }
}

fs::path History::file_of(int night) const { return dir_ / fmt::format("night-{:05}.json", night); }

RunSet History::load(std::string label, const std::vector<int>& numbers) const {
  RunSet runs{.label = std::move(label)};
  for (const int number : numbers) {
    std::error_code ignored;
    if (!fs::exists(file_of(number), ignored)) continue;
    try {
      readers::TextSource text(file_of(number));
      for (Report& report : readers::read_reports(text, readers::Detail::without_samples))
        runs.reports.push_back(std::move(report));
    } catch (const InputError& damage) {
      notes_.insert(fmt::format("night {} was passed over: {}", number, damage.what()));
    }
    runs.nights.resize(runs.reports.size(), number);
  }
  return runs;
}

int History::next_number() const {
  if (!nights_.empty()) return nights_.back().number + 1;
  int last_stored = 0;  // where the index is lost, the nights must not be overwritten
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_, ignored)) {
    const std::string name = entry.path().stem();
    if (name.starts_with("night-"))
      last_stored = std::max(last_stored, parse_number<int>(name.substr(6, 8)).value_or(0));
  }
  return last_stored + 1;
}

void History::add(const Night& night, const std::vector<Report>& reports) {
  nights_.push_back(night);
  const Json index{
      {"schema", "ncclbench.history"}, {"schema_version", history_schema_version}, {"nights", nights_}};
  if (!store(file_of(night.number), dump(reports) + "\n") ||
      !store(dir_ / "history.json", dump(index, 1) + "\n"))
    notes_.insert(fmt::format("night {} is not in the history: {}", night.number, failed_write_->what()));
}

bool History::store(const fs::path& file, std::string_view content) {
  try {
    if (!failed_write_) write_file_durably(file, content);
  } catch (const WriteError& error) {
    failed_write_ = error;
  }
  return !failed_write_;
}

}  // namespace ncclbench::compare
