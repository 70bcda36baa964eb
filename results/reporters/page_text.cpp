#include "results/reporters/page_text.hpp"

#include <fmt/format.h>

#include "results/common/text.hpp"
#include "results/reporters/escape.hpp"

namespace ncclbench::reporters {
namespace {

/// A longer cell, such as a list of hosts, pushes its own row out and leaves the others be.
constexpr std::size_t widest_column = 44;

std::string in_tone(const std::string& text, Tone tone, Color color) {
  constexpr std::array green_yellow_red{0, 32, 33, 31};
  if (color == Color::off || tone == Tone::plain) return text;
  return fmt::format("\x1b[1;{}m{}\x1b[0m", green_yellow_red.at(static_cast<std::size_t>(tone)), text);
}

std::string text_table(const Table& table, Color color) {
  if (table.rows.empty()) return "";
  std::vector<std::vector<Cell>> rows(1);
  for (const std::string& title : table.header) rows.front().push_back({title});
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  std::vector<std::size_t> widths(table.header.size());
  for (const std::vector<Cell>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(row[i].text.size(), widest_column));
  }

  std::string text;
  for (const std::vector<Cell>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i].text);
      const std::string padded = i < table.text_columns ? fmt::format("{:<{}}", cell, widths[i])
                                                        : fmt::format("{:>{}}", cell, widths[i]);
      text += "  " + in_tone(padded, row[i].tone, color);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string markdown_table(const Table& table) {
  if (table.rows.empty()) return "";
  std::string text = "|";
  std::string rule = "|";
  for (std::size_t i = 0; i < table.header.size(); ++i) {
    text += " " + escape_markdown(table.header[i]) + " |";
    rule += i < table.text_columns ? "---|" : "--:|";
  }
  text += "\n" + rule + "\n";
  for (const std::vector<Cell>& row : table.rows) {
    for (const Cell& cell : row) {
      const std::string_view bold = cell.tone == Tone::plain || cell.text.empty() ? "" : "**";
      text += fmt::format("| {0}{1}{0} ", bold, escape_markdown(cell.text));
    }
    text += "|\n";
  }
  return text + "\n";
}

std::string markdown_section(const Section& section) {
  if (section.paragraphs.empty() && section.table.rows.empty()) return "";
  std::string text = section.heading.empty() ? "" : "## " + escape_markdown(section.heading) + "\n\n";
  text += markdown_table(section.table);
  for (const std::string& paragraph : section.paragraphs) text += escape_markdown(paragraph) + "\n\n";
  return text;
}

std::string markdown_finding(const Finding& finding) {
  std::string text = fmt::format("**{} {}:** {}\n\n", name(finding.severity), escape_markdown(finding.id),
                                 escape_markdown(finding.summary));
  for (const Evidence& evidence : finding.evidence)
    text += fmt::format("- {}: {}\n", name(evidence.grade), escape_markdown(evidence.text));
  for (const std::string& line : split(finding.fix, "\n")) text += "- fix: " + escape_markdown(line) + "\n";
  return text + "\n";
}

}  // namespace

std::string render_text(const Section& section, Color color) {
  if (section.is_detail || (section.paragraphs.empty() && section.table.rows.empty())) return "";
  std::string text = section.heading.empty() ? "" : printable(section.heading) + "\n";
  text += text_table(section.table, color);
  if (!section.table.rows.empty() && !section.paragraphs.empty()) text += '\n';
  for (const std::string& paragraph : section.paragraphs) text += "  " + printable(paragraph) + "\n";
  return text + "\n";
}

std::string render_text(const Page& page, Color color) {
  std::string text;
  for (auto section = page.sections.rbegin(); section != page.sections.rend(); ++section)
    text += render_text(*section, color);
  text += render_text(page.overview, color);
  if (!page.findings.empty()) text += render_findings(page.findings, color) + "\n";
  return text + in_tone(printable(page.verdict), page.tone, color) + "\n";
}

std::string render_markdown(const Page& page) {
  std::string text =
      fmt::format("# {}\n\n{}", escape_markdown(page.verdict), markdown_section(page.overview));
  if (!page.findings.empty()) text += "## Findings\n\n";
  for (const Finding& finding : page.findings) text += markdown_finding(finding);
  for (const Section& section : page.sections) text += markdown_section(section);
  return std::string(trim(text)) + "\n";
}

}  // namespace ncclbench::reporters
