#include "results/reporters/svg_heat_map.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/reporters/escape.hpp"

namespace ncclbench::reporters {

std::string render_svg(const HeatMap& map) {
  if (map.cells.empty()) return "";
  constexpr std::size_t longest_label = 24;
  const bool roomy = map.labels.size() <= 32;
  const std::size_t side = roomy ? 30 : 14;
  std::size_t margin = 0;
  for (const std::string& label : map.labels)
    margin = std::max(margin, 10 + 7 * std::min(label.size(), longest_label));
  const std::size_t size = margin + side * map.labels.size();

  std::string svg = fmt::format(
      R"(<div class="scroll"><svg class="heat" role="img" width="{0}" height="{0}" viewBox="0 0 {0} {0}">)",
      size);
  for (std::size_t i = 0; i < map.labels.size(); ++i) {
    const std::size_t middle = margin + i * side + side / 2 + 4;
    const std::string label = escape_markup(map.labels[i].substr(0, longest_label));
    svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", margin - 6, middle, label);
    svg += fmt::format(R"svg(<text transform="translate({} {}) rotate(-90)">{}</text>)svg", middle,
                       margin - 6, label);
  }
  for (const HeatCell& cell : map.cells) {
    for (const auto& [row, column] : {std::pair(cell.row, cell.column), {cell.column, cell.row}}) {
      const std::size_t x = margin + column * side;
      const std::size_t y = margin + row * side;
      svg += fmt::format(
          R"(<g class="{0}"><title>{1}</title><rect x="{2}" y="{3}" width="{4}" height="{4}" opacity="{5:.2f}"/>)",
          name(cell.tone), escape_markup(cell.caption), x, y, side - 1, cell.strength);
      if (roomy)
        svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)", x + side / 2, y + side / 2 + 3,
                           escape_markup(cell.text));
      svg += "</g>\n";
      if (row == column) break;
    }
  }
  return svg + "</svg></div>\n";
}

}  // namespace ncclbench::reporters
