#include "results/reporters/svg_heat_map.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/reporters/escape.hpp"

namespace ncclbench::reporters {

std::string render_svg(const HeatMap& map) {
  if (map.cells.empty()) return "";
  constexpr std::size_t longest_label = 44;
  const std::vector<std::string>& columns = map.columns.empty() ? map.labels : map.columns;
  const bool roomy = columns.size() <= 32;
  const std::size_t side = roomy ? 30 : 14;
  const auto margin_for = [&](const std::vector<std::string>& labels) {
    std::size_t margin = 0;
    for (const std::string& label : labels)
      margin = std::max(margin, 10 + 7 * std::min(label.size(), longest_label));
    return margin;
  };
  const std::size_t left = margin_for(map.labels);
  const std::size_t top = margin_for(columns);

  std::string svg = fmt::format(
      R"(<div class="scroll"><svg class="heat" role="img" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)",
      left + side * columns.size(), top + side * map.labels.size());
  const auto middle_of = [&](std::size_t place) { return place * side + side / 2 + 4; };
  for (std::size_t i = 0; i < map.labels.size(); ++i)
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", left - 6, top + middle_of(i),
                       escape_markup(map.labels[i].substr(0, longest_label)));
  for (std::size_t i = 0; i < columns.size(); ++i)
    svg += fmt::format(R"svg(<text transform="translate({} {}) rotate(-90)">{}</text>)svg",
                       left + middle_of(i), top - 6, escape_markup(columns[i].substr(0, longest_label)));
  for (const HeatCell& cell : map.cells) {
    for (const auto& [row, column] : {std::pair(cell.row, cell.column), {cell.column, cell.row}}) {
      const std::size_t x = left + column * side;
      const std::size_t y = top + row * side;
      svg += fmt::format(
          R"(<g class="{0}"><title>{1}</title><rect x="{2}" y="{3}" width="{4}" height="{4}" opacity="{5:.2f}"/>)",
          name(cell.tone), escape_markup(cell.caption), x, y, side - 1, cell.strength);
      if (roomy)
        svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)", x + side / 2, y + side / 2 + 3,
                           escape_markup(cell.text));
      svg += "</g>\n";
      if (row == column || !map.columns.empty()) break;
    }
  }
  svg += "</svg></div>\n";
  if (map.legend.empty()) return svg;
  svg += R"(<div class="legend">)";
  for (const HeatCell& entry : map.legend)
    svg += fmt::format(
        R"(<span><svg class="{}" width="12" height="12"><rect width="12" height="12" opacity="{:.2f}"/></svg>{}</span>)",
        name(entry.tone), entry.strength, escape_markup(entry.caption));
  return svg + "</div>\n";
}

}  // namespace ncclbench::reporters
