#include "bench/cli/output.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>

#include "results/common/files.hpp"
#include "results/reporters/formats.hpp"

namespace ncclbench::cli {
namespace {

/// Where the result goes to a file, its text is shown if that was asked for, or if the file is not written.
template <class Render>
void write_rendered(const Output& output, bool shows_text_beside_file, Render render) {
  const reporters::Format& format = reporters::choose_format(output.format, output.file);
  const bool has_file = output.file != "-";
  const std::string content = has_file ? render(format, reporters::Color::off) : "";
  std::atomic<bool> is_in_file = false;
  const auto write = [&] {
    if (has_file) write_file(output.file, content);
    is_in_file = has_file;
    if (!output.json_file.empty())
      write_file(output.json_file, render(reporters::choose_format("json"), reporters::Color::off));
  };
  write_and_show(write, [&] {
    const bool is_wanted = !has_file || shows_text_beside_file;
    if (!is_wanted && (is_in_file || is_standard_output(output.file))) return;
    std::FILE* screen = is_wanted ? screen_beside(output.json_file) : stderr;
    print_result(screen,
                 render(has_file ? reporters::choose_format("text") : format, reporters::color_for(screen)));
  });
}

}  // namespace

void Output::add_options(CLI::App& app) {
  std::vector<std::string> names;
  for (const reporters::Format& known : reporters::formats()) names.emplace_back(known.name);
  app.add_option("--format", format,
                 fmt::format("{}\n(default: by the extension of -o, or else text)", fmt::join(names, ", ")))
      ->type_name("NAME")
      ->check(CLI::IsMember(names).description(""));
  app.add_option("-o,--output", file, "Write to this file, not to standard output")->type_name("FILE");
  app.add_option("--json", json_file, "Write JSON too; with -, the rest goes to standard error")
      ->type_name("FILE");
}

void Output::check(const std::vector<std::string>& inputs) const {
  for (const std::string& target : {file, json_file}) {
    if (target.empty()) continue;
    require_writable(target);
    refuse_overwriting(target, inputs);
  }
}

void Output::write(const std::vector<Report>& reports) const {
  write_rendered(*this, false, [&](const reporters::Format& chosen, reporters::Color color) {
    return chosen.of_reports(reports, color);
  });
}

void Output::write(const compare::Comparison& comparison) const {
  write_rendered(*this, !is_stream(file), [&](const reporters::Format& chosen, reporters::Color color) {
    return chosen.of_comparison(comparison, color);
  });
}

}  // namespace ncclbench::cli
