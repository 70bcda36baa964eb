#include "results/reporters/junit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/model/finding_ids.hpp"
#include "results/reporters/escape.hpp"
#include "results/reporters/findings_text.hpp"
#include "results/reporters/report_page.hpp"

namespace ncclbench::reporters {
namespace {

using Outcome = JunitCase::Outcome;

std::string xml_lines(std::string_view text) {
  std::string xml;
  for (const std::string& line : split(text, "\n")) xml += escape_markup(line) + "\n";
  return xml;
}

/// Ant's schema requires one, and allows no time zone.
std::string junit_timestamp(const std::string& started_at) {
  static const RE2 form(R"([12]\d{3}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3]):[0-5]\d:[0-5]\d)");
  constexpr std::size_t length = 19;
  const std::string given = started_at.substr(0, length);
  return RE2::FullMatch(given, form) ? given
                                     : format_time(std::chrono::system_clock::now()).substr(0, length);
}

std::string junit_case(const JunitCase& test, const std::string& suite) {
  const std::string start =
      fmt::format(R"(    <testcase name="{}" classname="{}" time="0")", escape_markup(test.name), suite);
  if (test.outcome == Outcome::passed) return start + "/>\n";
  // The schemas disagree on the attributes of <skipped>.
  if (test.outcome == Outcome::skipped)
    return fmt::format("{}><skipped>{}</skipped></testcase>\n", start, escape_markup(test.message));
  return fmt::format("{0}><{1} type=\"{2}\" message=\"{3}\">{4}</{1}></testcase>\n", start,
                     test.outcome == Outcome::error ? "error" : "failure", escape_markup(test.type),
                     escape_markup(test.message), xml_lines(test.details));
}

std::string junit_suite(const JunitSuite& suite, std::size_t id) {
  const auto count = [&](Outcome outcome) {
    return std::count_if(suite.cases.begin(), suite.cases.end(),
                         [&](const JunitCase& test) { return test.outcome == outcome; });
  };
  const std::string name = trim(suite.name).empty() ? "ncclbench" : escape_markup(suite.name);
  std::string xml = fmt::format(
      R"(  <testsuite name="{}" package="ncclbench" id="{}" timestamp="{}" hostname="localhost" tests="{}" )"
      R"(failures="{}" errors="{}" skipped="{}" time="{:.3f}">)"
      "\n    <properties/>\n",
      name, id, junit_timestamp(suite.started_at), suite.cases.size(), count(Outcome::failure),
      count(Outcome::error), count(Outcome::skipped), std::clamp(suite.duration_s, 0.0, 1e9));
  for (const JunitCase& test : suite.cases) xml += junit_case(test, name);
  return xml + fmt::format("    <system-out>{}</system-out>\n    <system-err/>\n  </testsuite>\n",
                           xml_lines(suite.output));
}

JunitCase case_of(std::string name, Outcome outcome, const Finding& finding) {
  return {std::move(name), outcome, finding.id, finding.summary, render_findings({finding}, Color::off)};
}

JunitCase case_of(const compare::Configuration& own, const Findings& findings) {
  JunitCase test{.name = own.label, .message = own.reason};
  if (own.verdict == compare::Verdict::unclear) test.outcome = Outcome::skipped;
  for (const Finding& finding : findings) {
    const bool regression = finding.id == ids::perf_regression;
    if (finding.severity != Severity::error ||
        !finding.summary.starts_with(own.label + (regression ? " is slower" : ": ")))
      continue;
    return case_of(own.label,
                   own.status == Status::incomplete && !regression ? Outcome::error : Outcome::failure,
                   finding);
  }
  return test;
}

JunitCase case_of(const HostVerdict& own) {
  constexpr std::array outcomes{Outcome::passed, Outcome::failure, Outcome::error};
  return {own.host, outcomes.at(static_cast<std::size_t>(own.verdict)),
          own.verdict == HostResult::fail ? ids::accept_failed : ids::accept_unclear,
          own.reasons.empty() ? "" : own.reasons.front(), fmt::format("{}", fmt::join(own.reasons, "\n"))};
}

}  // namespace

std::string render_junit(const std::vector<JunitSuite>& suites) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (std::size_t i = 0; i < suites.size(); ++i) xml += junit_suite(suites[i], i);
  return xml + "</testsuites>\n";
}

std::string render_junit(const std::vector<Report>& reports) {
  std::vector<JunitSuite> suites;
  for (const Report& report : reports) {
    const Findings findings = diagnose::findings_with_outcome(report);
    JunitSuite suite{label_of(reports, suites.size()),
                     report.started_at,
                     report.duration_s.value_or(0),
                     {},
                     render_findings(findings, Color::off)};
    const bool finished = report.status == Status::ok || report.status == Status::failed;
    for (const HostVerdict& own : report.verdicts) suite.cases.push_back(case_of(own));
    const auto passes = [](const HostVerdict& own) { return own.verdict == HostResult::pass; };
    const bool hosts_say_it =
        finished && !std::all_of(report.verdicts.begin(), report.verdicts.end(), passes);
    if (diagnose::is_valid_run(report) && report.verdicts.empty())
      suite.cases.push_back({.name = "the run finishes with correct values"});
    for (const Finding& finding : findings) {
      if (finding.severity == Severity::error && !hosts_say_it)
        suite.cases.push_back(case_of(finding.id, finished ? Outcome::failure : Outcome::error, finding));
    }
    suites.push_back(std::move(suite));
  }
  return render_junit(suites);
}

std::string render_junit(const compare::Comparison& comparison) {
  JunitSuite suite{.name = "ncclbench compare", .output = render_findings(comparison.findings, Color::off)};
  for (const compare::Configuration& own : comparison.configurations)
    suite.cases.push_back(case_of(own, comparison.findings));
  return render_junit(std::vector{suite});
}

}  // namespace ncclbench::reporters
