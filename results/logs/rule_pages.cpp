#include "results/logs/rule_pages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/common/text.hpp"
#include "results/diagnose/rule_registry.hpp"

namespace ncclbench::logs {
namespace {

std::vector<diagnose::Rule> rules_by_id() {
  std::vector<diagnose::Rule> rules = diagnose::rule_registry();
  std::sort(rules.begin(), rules.end(),
            [](const diagnose::Rule& a, const diagnose::Rule& b) { return a.id < b.id; });
  return rules;
}

std::string filled(std::string_view paragraph) {
  constexpr std::size_t width = 100;
  std::string text;
  std::size_t column = 0;
  for (const std::string& word : split(paragraph, " ")) {
    // At the start of a line Markdown would take such a word for a list or a heading.
    const bool may_lead = word.size() > 1 || !has(std::string_view("-+*#>"), word[0]);
    const bool breaks = column + 1 + word.size() > width && may_lead;
    if (column > 0) text += breaks ? '\n' : ' ';
    column = (breaks || column == 0 ? 0 : column + 1) + word.size();
    text += word;
  }
  return text + "\n";
}

std::string body_of(const diagnose::Rule& rule) {
  std::string text = filled(rule.explanation);
  if (!rule.consequences.empty())
    text +=
        "\n" + filled(fmt::format(
                   "If it causes these findings, they are shown as its evidence and not separately: `{}`.",
                   fmt::join(rule.consequences, "`, `")));
  return text;
}

}  // namespace

std::string render_rule_list() {
  std::string text;
  for (const diagnose::Rule& rule : rules_by_id()) text += fmt::format("{:<27} {}\n", rule.id, rule.title);
  return text;
}

std::string render_rule_page(const diagnose::Rule& rule) {
  return fmt::format("{}: {}\n\n{}", rule.id, rule.title, body_of(rule));
}

std::string render_rule_manual() {
  std::string text =
      "# Findings\n\n"
      "A live run, `doctor` and [`explain`](troubleshooting.md#another-programs-job-has-failed) share these "
      "findings.\nThe culprits, the evidence and the fix depend on the case, so they are printed with the "
      "finding and are not on this page.\n"
      "`ncclbench explain ID` prints one entry, and `ncclbench explain --list --markdown` writes this "
      "page.\n\n"
      "| Id | Meaning |\n|---|---|\n";
  for (const diagnose::Rule& rule : rules_by_id()) {
    std::string anchor(rule.id);
    std::erase(anchor, '.');
    text += fmt::format("| [`{}`](#{}) | {} |\n", rule.id, anchor, rule.title);
  }
  for (const diagnose::Rule& rule : rules_by_id())
    text += fmt::format("\n## {}\n\n**{}.**\n{}", rule.id, rule.title, body_of(rule));
  return text;
}

}  // namespace ncclbench::logs
