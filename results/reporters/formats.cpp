#include "results/reporters/formats.hpp"

#include "results/common/text.hpp"
#include "results/compare/comparison_json.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/reporters/comparison_page.hpp"
#include "results/reporters/csv.hpp"
#include "results/reporters/doctor_table.hpp"
#include "results/reporters/explanation.hpp"
#include "results/reporters/gbench.hpp"
#include "results/reporters/html.hpp"
#include "results/reporters/json.hpp"
#include "results/reporters/junit.hpp"
#include "results/reporters/page_text.hpp"
#include "results/reporters/prometheus.hpp"
#include "results/reporters/report_page.hpp"
#include "results/reporters/run_table.hpp"

namespace ncclbench::reporters {
namespace {

Page page_of(const std::vector<Report>& reports) { return report_page(reports); }
Page page_of(const compare::Comparison& comparison) { return comparison_page(comparison); }

/// Each run as it showed itself when it ran; after several, a line for each.
std::string text_of(const std::vector<Report>& reports, Color color) {
  std::string text;
  for (Report report : reports) {
    if (!report.is_of_other_job()) report.findings = diagnose::findings_with_outcome(report);
    text += text.empty() ? "" : "\n";
    text += report.is_of_other_job() ? render_explanation(report, color)
            : report.is_from_doctor()
                ? render_heading(report) + render_set_up(report) + render_closing(report, color)
                : render_text(report, color);
  }
  if (reports.size() == 1) return text;
  Page overview = report_page(reports);
  overview.sections.clear();
  overview.findings.clear();
  return text + "\n" + render_text(overview, color);
}

std::string text_of(const compare::Comparison& comparison, Color color) {
  return render_text(comparison_page(comparison), color);
}

std::string json_of(const std::vector<Report>& reports) {
  return reports.size() == 1 ? render_json(reports.front()) : dump(reports, 1) + "\n";
}

std::string json_of(const compare::Comparison& comparison) { return dump(comparison, 1) + "\n"; }

/// `render` takes reports and comparisons alike.
template <class Render>
Format format_from(std::string_view name, std::string_view extension, Render render) {
  return {name, extension, render, render};
}

}  // namespace

const std::vector<Format>& formats() {
  static const std::vector<Format> all{
      format_from("text", ".txt", [](const auto& what, Color color) { return text_of(what, color); }),
      format_from("json", ".json", [](const auto& what, Color) { return json_of(what); }),
      format_from("html", ".html", [](const auto& what, Color) { return render_html(page_of(what)); }),
      format_from("markdown", ".md", [](const auto& what, Color) { return render_markdown(page_of(what)); }),
      format_from("csv", ".csv", [](const auto& what, Color) { return render_csv(what); }),
      format_from("junit", ".xml", [](const auto& what, Color) { return render_junit(what); }),
      format_from("gbench", "", [](const auto& what, Color) { return render_gbench(what); }),
      format_from("prometheus", ".prom", [](const auto& what, Color) { return render_prometheus(what); }),
  };
  return all;
}

const Format& choose_format(std::string_view name, std::string_view file) {
  for (const Format& format : formats()) {
    const bool suits_file = !format.extension.empty() && lower_case(file).ends_with(format.extension);
    if (name.empty() ? suits_file : format.name == name) return format;
  }
  if (!name.empty()) throw InputError("no format is called " + std::string(name));
  return formats().front();
}

}  // namespace ncclbench::reporters
