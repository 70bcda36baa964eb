#include "results/render/formats.hpp"

#include "results/compare/comparison_json.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/render/comparison_page.hpp"
#include "results/render/csv.hpp"
#include "results/render/doctor_table.hpp"
#include "results/render/gbench.hpp"
#include "results/render/html.hpp"
#include "results/render/json.hpp"
#include "results/render/junit.hpp"
#include "results/render/page_text.hpp"
#include "results/render/prometheus.hpp"
#include "results/render/report_page.hpp"
#include "results/render/run_table.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

Page page_of(const std::vector<Report>& reports) { return report_page(reports); }
Page page_of(const Comparison& comparison) { return comparison_page(comparison); }

/// Each run as it showed itself when it ran; after several, a line for each.
std::string text_of(const std::vector<Report>& reports, Colour colour) {
  std::string text;
  for (Report report : reports) {
    report.findings = findings_with_outcome(report);
    text += text.empty() ? "" : "\n";
    text += report.kind == "doctor"
                ? render_heading(report) + render_set_up(report) + render_closing(report, colour)
                : render_text(report, colour);
  }
  if (reports.size() == 1) return text;
  Page overview = report_page(reports);
  overview.sections.clear();
  overview.findings.clear();
  return text + "\n" + render_text(overview, colour);
}

std::string text_of(const Comparison& comparison, Colour colour) {
  return render_text(comparison_page(comparison), colour);
}

std::string json_of(const std::vector<Report>& reports) {
  return reports.size() == 1 ? render_json(reports.front()) : dump(reports, 1) + "\n";
}

std::string json_of(const Comparison& comparison) { return dump(comparison, 1) + "\n"; }

/// `render` takes reports and comparisons alike.
template <class Render>
Format format_from(std::string_view name, std::string_view extension, Render render) {
  return {name, extension, render, render};
}

}  // namespace

const std::vector<Format>& formats() {
  static const std::vector<Format> all{
      format_from("text", ".txt", [](const auto& what, Colour colour) { return text_of(what, colour); }),
      format_from("json", ".json", [](const auto& what, Colour) { return json_of(what); }),
      format_from("html", ".html", [](const auto& what, Colour) { return render_html(page_of(what)); }),
      format_from("markdown", ".md", [](const auto& what, Colour) { return render_markdown(page_of(what)); }),
      format_from("csv", ".csv", [](const auto& what, Colour) { return render_csv(what); }),
      format_from("junit", ".xml", [](const auto& what, Colour) { return render_junit(what); }),
      format_from("gbench", "", [](const auto& what, Colour) { return render_gbench(what); }),
      format_from("prometheus", ".prom", [](const auto& what, Colour) { return render_prometheus(what); }),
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

}  // namespace ncclbench
