#include "results/launch/captured.hpp"

#include "results/read/json_documents.hpp"

namespace ncclbench {

std::optional<Report> captured_report(std::string_view output) {
  constexpr std::string_view opening = "{\n \"schema\": \"ncclbench.report\"";
  constexpr std::string_view closing = "\n}";
  for (auto start = output.find(opening); start != std::string_view::npos;
       start = output.find(opening, start + 1)) {
    const auto end = output.find(closing, start);
    if (end == std::string_view::npos) break;
    try {
      return read_json_documents(output.substr(start, end + closing.size() - start), Detail::everything)
          .at(0);
    } catch (const InputError&) {
      continue;  // cut into by another process's output
    }
  }
  return std::nullopt;
}

}  // namespace ncclbench
